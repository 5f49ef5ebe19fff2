//! Descriptors that compare a spectrum with earlier ones.

use earmark_numeric::{Select, Simd, SimdBase, SimdFloat, ln, simd, splat};

use super::bands::Levels;
use super::{Batch, Meter};
use crate::Lanes;
use crate::history::History;

/// Ripple with less variance than this is rounding, as in digital silence, and correlates with
/// nothing.
const LEAST_RIPPLE: f32 = 1e-4;

/// The fine spectrum, scaled to unit length, and its past.
pub struct Fine<S: Simd> {
    levels: Levels<S>,
    radius: usize,
    lags: Vec<usize>,
    values: Vec<Lanes<S>>,
    history: History,
}

impl<S: Simd> Fine<S> {
    pub fn new(levels: Levels<S>, radius: usize, lags: Vec<usize>) -> Self {
        let (values, n_bands) = (levels.values.clone(), levels.values.len());
        let history = History::new(n_bands, &lags);
        Self { levels, radius: radius.min(n_bands), lags, values, history }
    }

    #[simd]
    fn update(&mut self, simd: S, batch: &Batch<S>) {
        self.levels.update(simd, batch);
        let (levels, radius) = (&self.levels.values[..], self.radius);
        let (mut sum, mut count) = (splat(simd, 0f32), radius as f32);
        for &level in &levels[..radius] {
            sum += level;
        }
        let mut norm = splat(simd, LEAST_RIPPLE * levels.len() as f32);
        for (band, (fine, &level)) in self.values.iter_mut().zip(levels).enumerate() {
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
        for fine in &mut self.values {
            *fine *= scale;
        }
        self.history.record::<S>(&self.values, batch.n_frames);
    }
}

pub struct Correlation<S: Simd>(pub Fine<S>);

impl<S: Simd> Meter<S> for Correlation<S> {
    #[simd]
    fn measure(&mut self, simd: S, batch: &Batch<S>, columns: &mut [Lanes<S>]) {
        self.0.update(simd, batch);
        let Fine { values, lags, history, .. } = &self.0;
        // Four lags at a time keep four independent sums in flight.
        for (columns, lags) in columns.chunks_mut(4).zip(lags.chunks(4)) {
            let lags = [0, 1, 2, 3].map(|i| lags.get(i).copied().unwrap_or(0));
            let mut sums = [splat(simd, 0f32); 4];
            for (band, fine) in values.iter().enumerate() {
                for i in 0..4 {
                    sums[i] = fine.mul_add(history.earlier(simd, band, lags[i]), sums[i]);
                }
            }
            columns.copy_from_slice(&sums[..columns.len()]);
        }
    }
}

pub struct Glide<S: Simd> {
    fine: Fine<S>,
    unit: f32,
    /// The earlier fine spectrum, between zeros.
    earlier: Vec<Lanes<S>>,
    /// The correlation at each shift from `-reach - 1` to `reach + 1`, and some spare ones.
    matches: Vec<Lanes<S>>,
    reach: usize,
}

/// Shifts that are correlated in one pass.
const SHIFTS: usize = 8;

impl<S: Simd> Glide<S> {
    pub fn new(simd: S, fine: Fine<S>, reach: usize, unit: f32) -> Self {
        let matches = vec![splat(simd, 0f32); (2 * reach + 3).next_multiple_of(SHIFTS)];
        let earlier = vec![splat(simd, 0f32); fine.values.len() + matches.len()];
        Self { fine, unit, earlier, matches, reach }
    }
}

impl<S: Simd> Meter<S> for Glide<S> {
    #[simd]
    fn measure(&mut self, simd: S, batch: &Batch<S>, columns: &mut [Lanes<S>]) {
        self.fine.update(simd, batch);
        let Fine { values, lags, history, .. } = &self.fine;
        let zero = splat(simd, 0f32);
        for (columns, &lag) in columns.as_chunks_mut::<2>().0.iter_mut().zip(lags) {
            for band in 0..values.len() {
                self.earlier[self.reach + 1 + band] = history.earlier(simd, band, lag);
            }
            for (i, matches) in self.matches.as_chunks_mut::<SHIFTS>().0.iter_mut().enumerate() {
                let mut sums = [zero; SHIFTS];
                for (fine, earlier) in values.iter().zip(self.earlier[i * SHIFTS..].windows(SHIFTS))
                {
                    for shift in 0..SHIFTS {
                        sums[shift] = fine.mul_add(earlier[shift], sums[shift]);
                    }
                }
                *matches = sums;
            }
            // Each peak is refined by a parabola. With no positive one, there is no glide.
            let (mut best, mut size) = (splat(simd, LEAST_RIPPLE), zero);
            for (i, three) in self.matches[..2 * self.reach + 3].windows(3).enumerate() {
                let bend = (three[1] + three[1] - three[0] - three[2]).max(1e-6);
                let offset = ((three[2] - three[0]) / (bend + bend)).max(-0.5).min(0.5);
                let shift = offset + (i as f32 - self.reach as f32);
                size = three[1].simd_gt(best).select(shift.abs(), size);
                best = best.max(three[1]);
            }
            *columns = [ln::<S, f32>(simd, size.mul_add(1.0 / self.unit, 1.0)), best];
        }
    }
}

pub struct Flux<S: Simd> {
    levels: Levels<S>,
    lags: Vec<usize>,
    history: History,
}

impl<S: Simd> Flux<S> {
    pub fn new(levels: Levels<S>, lags: Vec<usize>) -> Self {
        Self { history: History::new(levels.values.len(), &lags), levels, lags }
    }
}

impl<S: Simd> Meter<S> for Flux<S> {
    #[simd]
    fn measure(&mut self, simd: S, batch: &Batch<S>, columns: &mut [Lanes<S>]) {
        self.levels.update(simd, batch);
        let levels = &self.levels.values;
        self.history.record::<S>(levels, batch.n_frames);
        for (columns, &lag) in columns.as_chunks_mut::<2>().0.iter_mut().zip(&self.lags) {
            let [mut rise, mut fall] = [splat(simd, 0f32); 2];
            for (band, &level) in levels.iter().enumerate() {
                let change = level - self.history.earlier(simd, band, lag);
                (rise, fall) = (rise + change.max(0.0), fall - change.min(0.0));
            }
            let scale = 20.0 / levels.len() as f32;
            columns[0] = ln::<S, f32>(simd, rise.mul_add(scale, 1.0));
            columns[1] = ln::<S, f32>(simd, fall.mul_add(scale, 1.0));
        }
    }
}
