// A lane as running text that follows the sound. A paragraph is one string until it comes into
// view, and only then gets an element for each word.

class Transcript {
  static MOST_LETTERS = 500;
  static PAUSE_S = 2;
  static HANDS_OFF_MS = 4000; // after the user scrolls, before following goes on
  firsts = [];
  paragraphs = [];
  nodes = new Map();
  matched = new Set();
  scrolled = -Infinity;

  constructor(lane, speakers, errors, view, player) {
    Object.assign(this, { lane, errors, view, player });
    $("script-name").textContent = lane.isText ? "Transcript" : "In order";
    const watcher = new IntersectionObserver(
      (seen) => seen.forEach((x) => x.isIntersecting && this.fill(Number(x.target.dataset.number))),
      { root: $("text"), rootMargin: "300px" },
    );
    const headings = this.divide(speakers);
    this.firsts.forEach((first, number) => {
      const time = element("time", "", clock(Math.floor(lane.start[first])));
      time.dataset.from = first;
      const text = element("p", "", this.items(number).map((n) => lane.text(n)).join(" "));
      const paragraph = element("div", "paragraph", time, element("div", "", headings[number], text));
      paragraph.dataset.number = number;
      this.paragraphs.push(paragraph);
      $("text").append(paragraph);
      watcher.observe(paragraph);
    });
    this.listen();
  }

  /** Begin a paragraph at each change of speaker or pause, and return the headings. */
  divide(speakers) {
    const { lane } = this;
    const headings = [];
    let [letters, talking] = [0, undefined];
    for (let n = 0; n < lane.size; n++) {
      const turn = speakers?.at((lane.start[n] + lane.end[n]) / 2, 0.5);
      const name = turn === undefined ? undefined : speakers.text(turn);
      const paused = n === 0 || lane.start[n] - lane.reach[n - 1] > Transcript.PAUSE_S;
      const changed = lane.isText && name !== talking;
      const full = letters > Transcript.MOST_LETTERS / (lane.isText ? 1 : 12);
      if (paused || changed || full) {
        this.firsts.push(n);
        headings.push(changed && name ? element("b", "", swatch(speakers.colour(turn)), name) : null);
        letters = 0;
      }
      letters += lane.text(n).length + 1;
      talking = name;
    }
    return headings;
  }

  items(number) {
    const [first, last] = [this.firsts[number], this.firsts[number + 1] ?? this.lane.size];
    return Array.from({ length: last - first }, (_, n) => first + n);
  }

  fill(number) {
    const { lane, errors } = this;
    if (this.nodes.has(this.firsts[number])) return;
    const parts = this.items(number).flatMap((n) => {
      const node = lane.isText
        ? element("span", "", lane.text(n))
        : element("span", "chip", swatch(lane.colour(n)), lane.text(n));
      const middle = (lane.start[n] + lane.end[n]) / 2;
      const near = lane.isText ? [middle, middle] : [lane.start[n], lane.start[n] + 0.05];
      const error = [...(errors?.within(...near) ?? [])].find((e) => errors.detail("found", e));
      if (error !== undefined && (lane.isText || errors.detail("found", error) === lane.text(n))) {
        node.classList.add("mistaken");
        node.title = errors.text(error);
      }
      node.classList.toggle("match", this.matched.has(n));
      node.dataset.item = n;
      this.nodes.set(n, node);
      return [node, " "];
    });
    this.paragraphs[number].querySelector("p").replaceChildren(...parts);
  }

  node(n) {
    this.fill(countUpTo(this.firsts, n) - 1);
    return this.nodes.get(n);
  }

  follow(time) {
    const n = countUpTo(this.lane.start, time + 1e-4) - 1;
    const sounding = n >= 0 && time < this.lane.end[n] + 0.5;
    const node = n < 0 ? undefined : this.node(n);
    if (node !== this.now) this.now?.classList.remove("now");
    node?.classList.toggle("now", sounding);
    const free = performance.now() - this.scrolled > Transcript.HANDS_OFF_MS;
    if (node && node !== this.now && (free || !this.player.playing)) this.scrollTo(node);
    this.now = node;
  }

  scrollTo(node) {
    const [box, own] = [$("text").getBoundingClientRect(), node.getBoundingClientRect()];
    if (own.top >= box.top && own.bottom <= box.bottom - 30) return;
    $("text").scrollTop += own.top - box.top - box.height / 3;
  }

  /** Find a phrase, whatever its case, accents and punctuation. Its last word may go on. */
  search(query) {
    const fold = (text) => {
      const bare = text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "");
      return ` ${bare}`.replace(/[^\p{L}\p{M}\p{N}]+/gu, " ").trimEnd();
    };
    if (!this.offsets) {
      const folded = this.lane.labels.map(fold);
      let offset = 0;
      this.offsets = this.lane.label.map((label) => (offset += folded[label].length));
      this.folded = this.lane.label.map((label) => folded[label]).join("");
    }
    const unspaced = /^\s*[\u0e00-\u0eff\u3040-\u9fff]/.test(query);
    const wanted = fold(query).slice(Number(unspaced));
    [this.matches, this.matched] = [[], new Set()];
    for (let at = -1; wanted && (at = this.folded.indexOf(wanted, at + 1)) >= 0; ) {
      const [first, last] = [at, at + wanted.length - 1].map((x) => countUpTo(this.offsets, x));
      if (this.matches.at(-1) !== first) this.matches.push(first);
      for (let n = first; n <= last; n++) this.matched.add(n);
    }
    for (const [n, node] of this.nodes) node.classList.toggle("match", this.matched.has(n));
    $("matches").textContent = wanted && `${this.matches.length} found`;
    this.view.marked.set(this.lane, this.matched);
    this.view.redraw();
    this.place = -1;
    if (this.matches.length) this.scrollTo(this.node(this.matches[0]));
  }

  step(direction) {
    const count = this.matches?.length;
    if (!count) return;
    this.place = (Math.max(this.place + direction, -1) + count) % count;
    $("matches").textContent = `${this.place + 1} of ${count}`;
    const n = this.matches[this.place];
    this.scrolled = -Infinity;
    this.view.reveal(this.lane.start[n], this.lane.end[n]);
    this.player.seek(this.lane.start[n]);
  }

  listen() {
    const text = $("text");
    text.onwheel = text.ontouchmove = text.onpointerdown = () => (this.scrolled = performance.now());
    text.onclick = ({ target }) => {
      const { item, from } = target.closest("[data-item], [data-from]")?.dataset ?? {};
      const n = Number(item ?? from);
      if (Number.isNaN(n) || !getSelection().isCollapsed) return;
      this.scrolled = -Infinity;
      this.view.reveal(this.lane.start[n], this.lane.end[n]);
      if (from || this.lane.isText) this.player.play(this.lane.start[n]);
      else hear(this.lane, n);
    };
    $("search").oninput = () => this.search($("search").value);
    $("search").onkeydown = (event) => {
      if (event.key === "Enter") this.step(event.shiftKey ? -1 : 1);
      if (event.key === "Escape") $("search").blur();
    };
  }
}
