// A lane of segments: finding them by time, describing them, and drawing those in view.

class Lane {
  static INK = "#15202b";

  constructor(record) {
    Object.assign(this, record);
    let reach = -Infinity;
    this.reach = this.end.map((end) => (reach = Math.max(reach, end)));
    this.size = this.start.length;
    this.rowHeight = { found: 24, reference: 18, errors: 14 }[this.role];
    this.height = this.rowHeight * (1 + this.row.reduce((a, b) => Math.max(a, b), 0));
  }

  text(n) {
    if (this.role !== "errors") return this.labels[this.label[n]];
    const [expected, found] = [this.detail("expected", n), this.detail("found", n)];
    const kind = this.labels[this.label[n]];
    return kind === "wrong" ? `${expected} → ${found}` : `${kind}: ${expected}${found}`;
  }

  colour(n) {
    return this.colours[this.label[n]];
  }

  detail(name, n) {
    return this.details.find(([key]) => key === name)?.[1][n];
  }

  /** The numbers of the segments that touch a span. */
  *within(start, end) {
    const last = countUpTo(this.start, end);
    for (let n = countUpTo(this.reach, start - 1e-6); n < last; n++) {
      if (this.end[n] >= start) yield n;
    }
  }

  /** The segment at `time`, or else the nearest within `slack`. */
  at(time, slack = 0, row) {
    let [best, least] = [undefined, Infinity];
    for (const n of this.within(time - slack, time + slack)) {
      const distance = Math.max(this.start[n] - time, time - this.end[n], 0);
      if ((row ?? this.row[n]) === this.row[n] && distance <= least) [best, least] = [n, distance];
    }
    return best;
  }

  describe(n) {
    const [start, end] = [this.start[n], this.end[n]];
    const when = clock(start, 2) + (end > start ? ` to ${clock(end, 2)} · ${length(end - start)}` : "");
    const details = this.role === "errors" ? [] : this.details.filter(([, all]) => all[n] != null);
    const shown = (key, value) => {
      if (key === "confidence" && typeof value === "number") return percent(value);
      return typeof value === "string" ? value : JSON.stringify(value);
    };
    return [
      element("b", "", this.text(n).slice(0, 500)),
      element("div", "", when),
      ...details.map(([key, all]) => element("div", "", `${key}: ${shown(key, all[n])}`)),
    ];
  }

  draw(context, view, { top, width, rowHeight = this.rowHeight }, marked) {
    const scale = width / (view.end - view.start);
    const drawn = []; // how far each row is painted: a crowd within one pixel is painted once
    const height = rowHeight - 2;
    for (const n of this.within(view.start, view.end)) {
      const right = Math.min((this.end[n] - view.start) * scale, width + 4);
      if (right < drawn[this.row[n]]) continue;
      const x = Math.max((this.start[n] - view.start) * scale, -4);
      const y = top + this.row[n] * rowHeight;
      const size = Math.max(right - x - (right - x > 4), this.role === "errors" ? 2 : 1);
      drawn[this.row[n]] = x + size;
      context.fillStyle = marked?.has(n) ? "#ffc400" : this.colour(n);
      if (size < 8 || height < 8) {
        context.fillRect(x, y, size, height);
        continue;
      }
      context.beginPath();
      context.roundRect(x, y, size, height, 4);
      context.fill();
      const left = Math.max(x, 0) + 4;
      if (x + size - left > 12) this.caption(context, n, left, y + height / 2, x + size - left - 2);
    }
  }

  caption(context, n, x, y, room) {
    let text = this.text(n).slice(0, 400);
    const needed = context.measureText(text).width;
    if (needed > 1.15 * room) {
      const fitting = Math.floor((text.length * room) / needed) - 2;
      if (fitting < 3) return;
      text = `${text.slice(0, fitting)}…`;
    }
    context.fillStyle = Lane.INK;
    context.fillText(text, x, y + 0.5, room);
  }
}
