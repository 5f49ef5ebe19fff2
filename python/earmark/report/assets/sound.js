// The recording's pieces, decoded when they are needed, and a player that strings them together.

class Pieces {
  static KEPT = 12;
  nodes = document.querySelectorAll(".piece");
  pending = new Map(); // the least recently used first
  ready = new Map();

  at(time) {
    return Math.floor(time / data.sound.piece);
  }

  /** The time of a piece's first sample. */
  origin(number) {
    return number * data.sound.piece - data.sound.margin;
  }

  load(number) {
    const promise = this.pending.get(number) ?? this.decode(number);
    this.pending.delete(number);
    this.pending.set(number, promise);
    if (this.pending.size > Pieces.KEPT) {
      const [oldest] = this.pending.keys();
      this.pending.delete(oldest);
      this.ready.delete(oldest);
    }
    return promise;
  }

  async decode(number) {
    const bytes = fromBase64(this.nodes[number].textContent);
    const decoder = new OfflineAudioContext(1, 1, data.sound.rate);
    const buffer = await decoder.decodeAudioData(bytes.buffer);
    if (this.pending.has(number)) this.ready.set(number, buffer.getChannelData(0));
    return buffer;
  }

  /** Whether a span's samples are at hand. If not, `whenLoaded` is called once they are. */
  cover(start, end, whenLoaded) {
    const last = Math.min(this.at(end), this.nodes.length - 1);
    let covered = true;
    for (let number = this.at(start); number <= last; number++) {
      const loading = this.load(number);
      if (this.ready.has(number)) continue;
      covered = false;
      loading.then(whenLoaded, cannotDecode);
    }
    return covered;
  }

  /** Up to `count` samples from `time` on, which may reach into the piece's margin. */
  samples(time, count, anchor = time) {
    const number = this.at(anchor);
    const first = Math.round((time - this.origin(number)) * data.sound.rate);
    return this.ready.get(number)?.subarray(first, first + count) ?? [];
  }
}

function cannotDecode() {
  $("notice").textContent = "This browser cannot decode the sound, which is Ogg Vorbis.";
}

class Player {
  playing = false;
  rest = 0; // the position while not playing
  sources = new Set();
  turn = 0; // changes at each start and stop, so that a late decoding knows it is not wanted
  origin = null; // the audio clock's time at the recording's start

  constructor(pieces, onChange) {
    Object.assign(this, { pieces, onChange });
  }

  get time() {
    if (!this.playing || this.origin === null) return this.rest;
    const heard = this.context.currentTime - (this.context.outputLatency || 0);
    return clamp(heard - this.origin, this.rest, this.until);
  }

  pause(time = this.time) {
    this.rest = clamp(time, 0, duration);
    this.playing = false;
    this.origin = null;
    this.turn++;
    for (const source of this.sources) source.stop();
    this.sources.clear();
    this.onChange();
  }

  toggle() {
    if (this.playing) this.pause();
    else this.play(this.rest < duration - 0.01 ? this.rest : 0);
  }

  seek(time) {
    if (this.playing) this.play(time);
    else this.pause(time);
  }

  /** Play from `start`. With an `end`, stop there and go back to the start. */
  play(start, end) {
    this.pause(start);
    if (!this.pieces.nodes.length) return;
    this.context ??= new AudioContext({ sampleRate: data.sound.rate });
    this.until = Math.min(end ?? duration, duration);
    this.after = end === undefined ? duration : this.rest;
    this.playing = true;
    this.onChange();
    this.queue(this.turn).catch(() => {
      cannotDecode();
      this.pause();
    });
  }

  /** Keep one piece scheduled behind the one that is sounding. */
  async queue(turn) {
    await this.context.resume();
    const { rate, piece } = data.sound;
    let sounding;
    for (let number = this.pieces.at(this.rest); number < this.pieces.nodes.length; number++) {
      const start = Math.max(this.rest, number * piece);
      const end = Math.min(this.until, (number + 1) * piece);
      if (end <= start) break;
      const buffer = await this.pieces.load(number);
      if (turn !== this.turn) return;
      this.origin ??= Math.round((this.context.currentTime + 0.03 - start) * rate) / rate;
      const source = new AudioBufferSourceNode(this.context, { buffer });
      source.connect(this.context.destination);
      source.start(this.origin + start, start - this.pieces.origin(number), end - start);
      this.sources.add(source);
      const ended = new Promise((resolve) => (source.onended = resolve));
      ended.then(() => this.sources.delete(source));
      await sounding;
      sounding = ended;
    }
    await sounding;
    if (turn === this.turn) this.pause(this.after);
  }
}
