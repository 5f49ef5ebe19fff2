// The span in view: its drawing, and the gestures that move it.

class View {
  static RULER = 20;
  static SHORTEST_S = 0.02;
  start = 0;
  end = duration;
  spectral = false;
  marked = new Map(); // for a lane, the segments that a search has found

  constructor(lanes, signal, player) {
    Object.assign(this, { lanes, signal, player });
    this.signalHeight = signal ? (lanes.length > 8 ? 90 : 140) : 0;
    this.height = View.RULER + this.signalHeight;
    for (const lane of lanes) {
      lane.top = this.height + (lane.role === "found" ? 7 : 0);
      this.height = lane.top + lane.height;
      const own = lane.role === "found";
      const name = element("div", own ? "" : "soft", own ? lane.name : lane.role);
      name.title = lane.name;
      Object.assign(name.style, { top: `${lane.top}px`, lineHeight: `${lane.rowHeight - 2}px` });
      $("names").append(name);
    }
    this.listen();
    new ResizeObserver(() => this.refresh()).observe($("names").parentNode);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.refresh();
  }

  get span() {
    return this.end - this.start;
  }

  show(start, span = this.span) {
    span = clamp(span, Math.min(View.SHORTEST_S, duration), duration);
    this.start = clamp(start, 0, duration - span);
    this.end = this.start + span;
    this.redraw();
  }

  zoom(factor, around = this.holds(this.player.time) ? this.player.time : this.start + this.span / 2) {
    const span = clamp(this.span * factor, Math.min(View.SHORTEST_S, duration), duration);
    this.show(around - ((around - this.start) / this.span) * span, span);
  }

  holds(time) {
    return this.start <= time && time <= this.end;
  }

  /** Bring a span into view, and come close enough to see it. */
  reveal(start, end) {
    const size = end - start;
    const span = clamp(this.span, 1.3 * size, Math.max(20, 4 * size));
    if (span !== this.span || !this.holds(start) || !this.holds(end)) {
      this.show((start + end - span) / 2, span);
    }
  }

  setSpectral(spectral) {
    this.spectral = spectral;
    if (spectral && this.span > Signal.SPECTROGRAM_S) this.zoom(30 / this.span);
    this.redraw();
  }

  refresh() {
    this.drawOverview();
    this.draw();
  }

  redraw = () => {
    this.frame ??= requestAnimationFrame(() => this.draw());
  };

  draw() {
    this.frame = null;
    const context = prepare($("canvas"), this.height);
    const width = (this.width = $("canvas").clientWidth);
    if (!width) return;
    context.fillStyle = theme("well");
    for (const lane of this.lanes) context.fillRect(0, lane.top, width, lane.height - 2);
    this.drawRuler(context);
    const box = { top: View.RULER, width, height: this.signalHeight };
    this.signal?.draw(context, this, box, this.spectral, this.redraw);
    for (const lane of this.lanes) {
      lane.draw(context, this, { top: lane.top, width }, this.marked.get(lane));
    }
    const spectral = this.spectral && this.span <= Signal.SPECTROGRAM_S;
    $("waveform").setAttribute("aria-pressed", !spectral);
    $("spectrogram").setAttribute("aria-pressed", spectral);
    $("window").style.left = percent(this.start / duration, 3);
    $("window").style.width = percent(this.span / duration, 3);
    this.drawPlayhead();
  }

  drawRuler(context) {
    const least = (90 * this.span) / this.width;
    const steps = [0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30];
    steps.push(...[1, 2, 5, 10, 15, 30].map((minutes) => 60 * minutes));
    const step = steps.find((step) => step >= least) ?? 3600 * Math.ceil(least / 3600);
    const digits = Math.max(0, -Math.floor(Math.log10(step)));
    const [line, soft] = [theme("line"), theme("soft")];
    for (let n = Math.ceil(this.start / step); n * step < this.end; n++) {
      const x = Math.round(((n * step - this.start) / this.span) * this.width);
      context.fillStyle = line;
      context.fillRect(x, 2, 1, this.height);
      context.fillStyle = soft;
      context.fillText(clock(n * step, digits), x + 5, 9);
    }
  }

  drawOverview() {
    const context = prepare($("overview"), 26);
    const [whole, width] = [{ start: 0, end: duration }, $("overview").clientWidth];
    const lane = this.lanes.find((lane) => !lane.isText);
    if (width) this.signal?.waveform(context, whole, { top: 1, width, height: 19 }, false);
    lane?.draw(context, whole, { top: 21, width, rowHeight: 7 });
  }

  drawPlayhead() {
    const time = this.player.time;
    const x = clamp((time - this.start) / this.span, -1, 2) * this.width;
    $("playhead").style.transform = `translateX(${x}px)`;
    $("dot").style.transform = `translateX(${(time / duration) * this.width}px)`;
  }

  /** Turn the page when the playhead runs off it, but not if the user has looked elsewhere. */
  follow(time) {
    if (this.holds(this.followed) && !this.holds(time) && !this.dragging) {
      this.show(time - 0.05 * this.span);
    }
    this.followed = time;
    this.drawPlayhead();
  }

  /** The time under a pointer, and the lane and segment if there is one. */
  under(event) {
    const box = $("canvas").getBoundingClientRect();
    const time = this.start + ((event.clientX - box.left) / box.width) * this.span;
    const y = event.clientY - box.top;
    const lane = this.lanes.find((lane) => lane.top <= y && y < lane.top + lane.height);
    const row = lane && Math.floor((y - lane.top) / lane.rowHeight);
    return { time, lane, n: lane?.at(time, (4 * this.span) / box.width, row) };
  }

  listen() {
    const [stage, map] = [$("stage"), $("map")];
    const fingers = new Map();
    stage.onpointerdown = (event) => {
      if (event.button) return;
      stage.setPointerCapture(event.pointerId);
      fingers.set(event.pointerId, event.clientX);
    };
    stage.onpointermove = (event) => {
      const [before, x] = [fingers.get(event.pointerId), event.clientX];
      if (before === undefined) return this.hover(event);
      if (!this.dragging && Math.abs(x - before) < 4) return;
      this.dragging = $("tip").hidden = true;
      const other = [...fingers].find(([id]) => id !== event.pointerId)?.[1];
      if (other === undefined) this.show(this.start - ((x - before) / this.width) * this.span);
      else {
        const factor = (Math.abs(before - other) + 20) / (Math.abs(x - other) + 20);
        this.zoom(factor, this.under({ clientX: other }).time);
      }
      fingers.set(event.pointerId, x);
    };
    stage.onpointerup = stage.onpointercancel = (event) => {
      const clicked = fingers.delete(event.pointerId) && event.type === "pointerup";
      if (clicked && !this.dragging) {
        const { time, lane, n } = this.under(event);
        if (n === undefined) this.player.play(time);
        else hear(lane, n);
      }
      this.dragging &&= fingers.size > 0;
    };
    stage.onpointerleave = () => ($("tip").hidden = true);
    stage.onwheel = (event) => {
      const unit = event.deltaMode ? 30 : 1;
      const sideways = event.deltaX || (event.shiftKey ? event.deltaY : 0);
      if (event.ctrlKey || event.metaKey) {
        this.zoom(Math.exp(clamp(unit * event.deltaY, -40, 40) / 100), this.under(event).time);
      } else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
        this.show(this.start + ((unit * sideways) / this.width) * this.span);
      } else return;
      event.preventDefault();
    };
    map.onpointerdown = map.onpointermove = (event) => {
      if (event.buttons !== 1) return;
      map.setPointerCapture(event.pointerId);
      const share = (event.clientX - map.getBoundingClientRect().left) / map.clientWidth;
      this.show(share * duration - this.span / 2);
    };
  }

  hover(event) {
    const [{ lane, n }, tip] = [this.under(event), $("tip")];
    tip.hidden = n === undefined;
    if (tip.hidden) return;
    tip.replaceChildren(...lane.describe(n));
    tip.style.left = "0";
    tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${event.clientY + 18}px`;
  }
}
