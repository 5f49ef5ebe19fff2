//! Descriptors that compare a spectrum with earlier ones.

use earmark_numeric::{Simd, SimdFloat, simd, splat};

use super::bands::LogBank;
use super::{Batch, Meter};
use crate::Lanes;
use crate::history::History;

/// Ripple with less variance than this is rounding, as in digital silence, and correlates with
/// nothing.
const LEAST_RIPPLE: f32 = 1e-4;

pub struct Correlation<S: Simd> {
    bank: LogBank<S>,
    radius: usize,
    lags: Vec<usize>,
    /// The fine spectrum, scaled to unit length.
    fine: Vec<Lanes<S>>,
    history: History,
}

impl<S: Simd> Correlation<S> {
    pub fn new(bank: LogBank<S>, radius: usize, lags: Vec<usize>) -> Self {
        let history = History::new(bank.levels.len(), &lags);
        Self {
            fine: bank.levels.clone(),
            radius: radius.min(bank.levels.len()),
            bank,
            lags,
            history,
        }
    }

    #[inline(always)]
    fn update(&mut self, simd: S, batch: &Batch<S>) {
        self.bank.update(simd, batch);
        let (levels, radius) = (&self.bank.levels[..], self.radius);
        let (mut sum, mut count) = (splat(simd, 0f32), radius as f32);
        for &level in &levels[..radius] {
            sum += level;
        }
        let mut norm = splat(simd, LEAST_RIPPLE * levels.len() as f32);
        for (band, (fine, &level)) in self.fine.iter_mut().zip(levels).enumerate() {
            let mut step = splat(simd, 0f32);
            if let Some(&entering) = levels.get(band + radius) {
                (step, count) = (entering, count + 1.0);
            }
            if band > radius {
                (step, count) = (step - levels[band - radius - 1], count - 1.0);
            }
            sum += step;
            *fine = sum.mul_add(-1.0 / count, level);
            norm = fine.mul_add(*fine, norm);
        }
        let scale = splat(simd, 1f32) / norm.sqrt();
        for fine in &mut self.fine {
            *fine *= scale;
        }
        self.history.record::<S>(&self.fine, batch.n_frames);
    }
}

impl<S: Simd> Meter<S> for Correlation<S> {
    #[simd]
    fn measure(&mut self, simd: S, batch: &Batch<S>, columns: &mut [Lanes<S>]) {
        self.update(simd, batch);
        // Four lags at a time keep four independent sums in flight.
        for (columns, lags) in columns.chunks_mut(4).zip(self.lags.chunks(4)) {
            let lags = [0, 1, 2, 3].map(|i| lags.get(i).copied().unwrap_or(0));
            let mut sums = [splat(simd, 0f32); 4];
            for (band, fine) in self.fine.iter().enumerate() {
                for i in 0..4 {
                    sums[i] = fine.mul_add(self.history.earlier(simd, band, lags[i]), sums[i]);
                }
            }
            columns.copy_from_slice(&sums[..columns.len()]);
        }
    }
}
