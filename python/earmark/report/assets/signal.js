// The waveform and the spectrogram. From afar the outline serves; up close, the samples themselves.

class Signal {
  static SPECTROGRAM_S = 120; // the longest span that gets one

  constructor(pieces) {
    this.pieces = pieces;
    this.peaks = fromBase64(data.sound.peaks);
  }

  /** Draw the span of `view` into `box`. `redraw` is called if more detail arrives. */
  draw(context, view, box, spectral, redraw) {
    const span = view.end - view.start;
    const close = spectral || span / box.width < data.sound.step;
    const detailed = close && span <= Signal.SPECTROGRAM_S && this.pieces.nodes.length > 0 &&
      this.pieces.cover(view.start, view.end, redraw);
    if (spectral && detailed) this.spectrogram(context, view, box);
    else this.waveform(context, view, box, detailed);
  }

  waveform(context, view, { top, width, height }, detailed) {
    const columns = Math.round(width * devicePixelRatio);
    const step = (view.end - view.start) / columns;
    const [middle, half] = [top + height / 2, height / 2 - 1];
    const [outer, inner] = [new Path2D(), new Path2D()];
    for (let column = 0; column < columns; column++) {
      const time = view.start + column * step;
      const [low, high, usual] = detailed ? this.extremes(time, step) : this.outline(time, step);
      const [x, thin] = [column / devicePixelRatio, 1 / devicePixelRatio];
      outer.rect(x, middle - high * half, thin, Math.max((high - low) * half, thin));
      inner.rect(x, middle - usual * half, thin, 2 * usual * half);
    }
    context.fillStyle = theme("wave");
    context.globalAlpha = detailed ? 1 : 0.5;
    context.fill(outer);
    context.globalAlpha = 1;
    context.fill(inner);
  }

  outline(time, step) {
    const first = Math.floor(time / data.sound.step);
    const last = Math.max(first + 1, Math.floor((time + step) / data.sound.step));
    let [peak, sum] = [0, 0];
    for (let n = first; n < Math.min(last, this.peaks.length); n++) {
      peak = Math.max(peak, this.peaks[n]);
      sum += this.peaks[n];
    }
    return [-peak / 255, peak / 255, sum / (last - first) / 255];
  }

  extremes(time, step) {
    const samples = this.pieces.samples(time, Math.ceil(step * data.sound.rate) + 1);
    let [low, high] = [samples[0] ?? 0, samples[0] ?? 0];
    for (let n = 1; n < samples.length; n++) {
      low = Math.min(low, samples[n]);
      high = Math.max(high, samples[n]);
    }
    return [low, high, 0].map((value) => clamp(value / data.sound.loudest, -1, 1));
  }

  spectrogram(context, view, { top, width, height }) {
    const { rate, loudest } = data.sound;
    const fourier = (this.fourier ??= new Fourier(rate > 16000 ? 1024 : 512));
    const [columns, rows] = [Math.min(Math.round(width), 1600), 2 * height];
    const highest = Math.min(rate / 2, 16000);
    // Frequencies are spaced as the ear hears them, on the mel scale.
    const mel = (hertz) => Math.log1p(hertz / 700) / Math.log1p(highest / 700);
    const bins = Array.from({ length: rows }, (_, row) => {
      const hertz = 700 * Math.expm1((1 - (row + 0.5) / rows) * Math.log1p(highest / 700));
      return (hertz / rate) * fourier.size;
    });
    const image = new ImageData(columns, rows);
    const pixels = new Uint32Array(image.data.buffer);
    const offset = 20 * Math.log10((loudest * fourier.size) / 4);
    for (let column = 0; column < columns; column++) {
      const time = view.start + ((column + 0.5) / columns) * (view.end - view.start);
      const samples = this.pieces.samples(time - fourier.size / 2 / rate, fourier.size, time);
      const decibels = fourier.decibels(samples);
      for (let row = 0; row < rows; row++) {
        const bin = Math.floor(bins[row]);
        const level = decibels[bin] + (decibels[bin + 1] - decibels[bin]) * (bins[row] - bin);
        pixels[row * columns + column] = HEAT[clamp(((level - offset + 85) * 3.3) | 0, 0, 255)];
      }
    }
    const sheet = new OffscreenCanvas(columns, rows);
    sheet.getContext("2d").putImageData(image, 0, 0);
    context.drawImage(sheet, 0, top, width, height);
    context.save();
    Object.assign(context, { fillStyle: "#fffd", shadowColor: "#000", shadowBlur: 4 });
    for (const hertz of [500, 2000, 5000, 10000].filter((hertz) => hertz < highest)) {
      context.fillText(`${hertz / 1000} kHz`, 4, top + height * (1 - mel(hertz)));
    }
    context.restore();
  }
}

/** The spectrum of Hann-windowed samples, by a radix-2 fast Fourier transform. */
class Fourier {
  constructor(size) {
    const table = (value) => Float32Array.from({ length: size }, (_, n) => value(n));
    this.size = size;
    this.cosines = table((n) => Math.cos((2 * Math.PI * n) / size));
    this.sines = table((n) => -Math.sin((2 * Math.PI * n) / size));
    [this.real, this.imaginary, this.result] = [0, 0, 0].map(() => new Float32Array(size));
    this.reversed = new Uint16Array(size);
    for (let n = 1; n < size; n++) {
      this.reversed[n] = (this.reversed[n >> 1] >> 1) | (n & 1 ? size >> 1 : 0);
    }
  }

  decibels(samples) {
    const { size, cosines, sines, real, imaginary, reversed, result } = this;
    real.fill(0);
    imaginary.fill(0);
    for (let n = 0; n < samples.length; n++) real[reversed[n]] = (samples[n] * (1 - cosines[n])) / 2;
    for (let half = 1; half < size; half *= 2) {
      for (let k = 0; k < half; k++) {
        const cosine = cosines[(k * size) / half / 2];
        const sine = sines[(k * size) / half / 2];
        for (let a = k, b = k + half; a < size; a += 2 * half, b += 2 * half) {
          const x = real[b] * cosine - imaginary[b] * sine;
          const y = real[b] * sine + imaginary[b] * cosine;
          real[b] = real[a] - x;
          imaginary[b] = imaginary[a] - y;
          real[a] += x;
          imaginary[a] += y;
        }
      }
    }
    for (let n = 0; n <= size / 2; n++) {
      result[n] = 10 * Math.log10(real[n] * real[n] + imaginary[n] * imaginary[n] + 1e-20);
    }
    return result;
  }
}

/** 256 pixels from night blue, through purple and orange, to cream. */
const HEAT = (() => {
  const stops = [[10, 12, 28], [52, 28, 104], [150, 46, 120], [238, 108, 70], [255, 240, 180]];
  const bytes = Uint8ClampedArray.from({ length: 4 * 256 }, (_, n) => {
    const [place, channel] = [((n >> 2) / 256) * (stops.length - 1), n & 3];
    const [low, high] = [stops[Math.floor(place)], stops[Math.floor(place) + 1]];
    return channel === 3 ? 255 : low[channel] + (high[channel] - low[channel]) * (place % 1);
  });
  return new Uint32Array(bytes.buffer);
})();
