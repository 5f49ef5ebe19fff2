//! A change of sampling rate by a short polyphase filter, which holds back very few samples.

use earmark_numeric::{
    Level, Simd, SimdBase, SimdFloat, dispatch, lanes, level, load, simd, splat,
};

use crate::{Error, require};

/// Output `n` lies at input position `n * step / period`. The end samples are held beyond the ends.
pub struct Resampler {
    level: Level,
    /// One row of `n_taps` for each fraction of a sample, from 0 up. Tap `n_taps / 2 - 1` weighs
    /// the sample at or before the position.
    taps: Vec<f32>,
    n_taps: usize,
    step: usize,
    period: usize,
    pending: Vec<f32>,
    /// The next output's place in `pending`, times `period`.
    position: usize,
}

impl Resampler {
    pub fn new(taps: Vec<f32>, n_taps: usize, step: usize, period: usize) -> Result<Self, Error> {
        require(n_taps > 0 && n_taps.is_multiple_of(16), "taps come in sixteens")?;
        require(!taps.is_empty() && taps.len().is_multiple_of(n_taps), "incomplete taps")?;
        require(step > 0 && step < period * n_taps, "the filter is shorter than its step")?;
        Ok(Self { level: level(), taps, n_taps, step, period, pending: vec![], position: 0 })
    }

    pub fn push(&mut self, samples: &[f32], output: &mut Vec<f32>) {
        if let (true, Some(&first)) = (self.pending.is_empty(), samples.first()) {
            self.pending.resize(self.n_taps / 2 - 1, first);
        }
        output.reserve(samples.len() * self.period / self.step + 1);
        for block in samples.chunks(4096) {
            self.pending.extend_from_slice(block);
            dispatch!(self.level, simd => self.drain(simd, output));
        }
    }

    pub fn finish(mut self, output: &mut Vec<f32>) {
        if let Some(&last) = self.pending.last() {
            self.push(&vec![last; self.n_taps / 2], output);
        }
    }

    #[simd]
    fn drain<S: Simd>(&mut self, simd: S, output: &mut Vec<f32>) {
        let (n_taps, period) = (self.n_taps, self.period);
        let rows_per_phase = (self.taps.len() / n_taps) as f64 / period as f64;
        let (whole_step, part_step) = (self.step / period, self.step % period);
        let (mut first, mut phase) = (self.position / period, self.position % period);
        while let Some(samples) = self.pending.get(first..first + n_taps) {
            let taps = &self.taps[(phase as f64 * rows_per_phase) as usize * n_taps..][..n_taps];
            let mut sum = splat(simd, 0f32);
            for at in (0..n_taps).step_by(lanes::<f32, S>()) {
                sum = load(simd, samples, at).mul_add(load(simd, taps, at), sum);
            }
            output.push(sum.reduce_sum());
            let carry = usize::from(phase + part_step >= period);
            (first, phase) = (first + whole_step + carry, phase + part_step - carry * period);
        }
        // One sample stays, so that only a new stream is empty.
        let used = first.min(self.pending.len() - 1);
        self.pending.drain(..used);
        self.position = (first - used) * period + phase;
    }
}
