//! Cuts a stream of samples into overlapping frames, after pre-emphasis.

use earmark_numeric::{Simd, SimdBase, lanes, load, simd, splat};

use crate::{Error, Lanes};

/// Squares and sums of larger samples could overflow.
const LARGEST_SAMPLE: f32 = 1e10;
const MOST_LANES: usize = 16;

#[derive(Clone, Debug)]
pub struct Framing {
    pub window: Vec<f32>,
    pub hop: usize,
    /// A power of two, at least 16 and at least the window's length.
    pub fft_size: usize,
    /// Samples by which each window starts before its hop.
    pub lead: usize,
    pub pre_emphasis: f32,
    /// The share of its mean power that is added to every bin of a frame.
    pub masking: f32,
    /// Frames as CMU Sphinx does: zeros beyond the ends, no removal of the mean, and one partial
    /// frame. Otherwise the end samples are held, and every hop that has begun gets a frame.
    pub sphinx: bool,
}

pub struct Framer {
    framing: Framing,
    /// Emphasised samples. The next frame starts at `first`.
    pending: Vec<f32>,
    first: usize,
    last_sample: f32,
    n_samples: u64,
    n_frames: u64,
}

impl Framer {
    pub fn new(framing: Framing) -> Self {
        Self { framing, pending: vec![], first: 0, last_sample: 0.0, n_samples: 0, n_frames: 0 }
    }

    /// Takes all of `samples` or, if one is out of range, none.
    #[simd]
    pub fn push<S: Simd>(&mut self, _simd: S, samples: &[f32]) -> Result<(), Error> {
        let (Some(&head), Some(&tail)) = (samples.first(), samples.last()) else { return Ok(()) };
        // The bits of magnitudes order as integers do, with infinity and NaN on top.
        let size = |sample: &f32| sample.abs().to_bits();
        let limit = LARGEST_SAMPLE.to_bits();
        if samples.iter().map(size).fold(0, u32::max) > limit {
            let at = samples.iter().take_while(|sample| size(sample) <= limit).count();
            return Err(Error::Sample { index: self.n_samples + at as u64, value: samples[at] });
        }
        let emphasis = self.framing.pre_emphasis;
        if self.n_samples == 0 {
            self.last_sample = if self.framing.sphinx { 0.0 } else { head };
            self.pending.resize(self.framing.lead, self.padding());
        }
        self.pending.drain(..std::mem::take(&mut self.first));
        self.pending.push(head - emphasis * self.last_sample);
        let start = self.pending.len();
        self.pending.extend_from_slice(&samples[1..]);
        if emphasis != 0.0 {
            for (sample, before) in self.pending[start..].iter_mut().zip(samples) {
                *sample -= emphasis * before;
            }
        }
        self.last_sample = tail;
        self.n_samples += samples.len() as u64;
        Ok(())
    }

    /// Pads the stream so that its last frames are ready.
    pub fn finish(&mut self) {
        let Framing { window, hop, sphinx, .. } = &self.framing;
        let owed = if *sphinx {
            self.n_samples.min(1)
        } else {
            self.n_samples.div_ceil(*hop as u64) - self.n_frames
        };
        if let Some(more) = (owed as usize).checked_sub(1) {
            self.pending.resize(self.first + more * hop + window.len(), self.padding());
        }
    }

    fn padding(&self) -> f32 {
        let held = self.last_sample - self.framing.pre_emphasis * self.last_sample;
        if self.framing.sphinx { 0.0 } else { held }
    }

    pub fn n_ready(&self) -> usize {
        let spare = (self.pending.len() - self.first).checked_sub(self.framing.window.len());
        spare.map_or(0, |spare| spare / self.framing.hop + 1)
    }

    /// Moves the next `n_frames` frames into the lanes of `samples`. Spare lanes repeat the last.
    #[simd]
    pub fn take<S: Simd>(&mut self, simd: S, n_frames: usize, samples: &mut [Lanes<S>]) {
        let (width, len) = (lanes::<f32, S>(), self.framing.window.len());
        let mut frames = [&self.pending[..0]; MOST_LANES];
        for (lane, frame) in frames[..width].iter_mut().enumerate() {
            *frame = &self.pending[self.first + lane.min(n_frames - 1) * self.framing.hop..][..len];
        }
        for start in (0..len).step_by(width) {
            let start = start.min(len - width);
            let mut square = [splat(simd, 0f32); MOST_LANES];
            for lane in 0..width {
                square[lane] = load(simd, frames[lane], start);
            }
            // Each perfect shuffle rotates the bits of (row, column) by one: these transpose.
            for _ in 0..width.ilog2() {
                let rows = square;
                for row in 0..width / 2 {
                    (square[2 * row], square[2 * row + 1]) =
                        rows[row].interleave(rows[row + width / 2]);
                }
            }
            for (sample, column) in samples[start..][..width].iter_mut().zip(square) {
                *sample = column;
            }
        }
        self.first += n_frames * self.framing.hop;
        self.n_frames += n_frames as u64;
    }
}
