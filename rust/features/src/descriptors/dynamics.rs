//! Descriptors of how energy moves.

use earmark_numeric::{Simd, SimdBase, SimdFloat, ln, simd};

use super::bands::Levels;
use super::{Batch, Meter};
use crate::Lanes;
use crate::history::History;

pub struct Rise<S: Simd> {
    levels: Levels<S>,
    lags: Vec<usize>,
    history: History,
}

impl<S: Simd> Rise<S> {
    pub fn new(levels: Levels<S>, lags: Vec<usize>) -> Self {
        Self { history: History::new(levels.values.len(), &lags), levels, lags }
    }
}

impl<S: Simd> Meter<S> for Rise<S> {
    #[simd]
    fn measure(&mut self, simd: S, batch: &Batch<S>, columns: &mut [Lanes<S>]) {
        self.levels.update(simd, batch);
        let levels = &self.levels.values;
        self.history.record::<S>(levels, batch.n_frames);
        for (columns, &lag) in columns.chunks_mut(levels.len()).zip(&self.lags) {
            for (band, column) in columns.iter_mut().enumerate() {
                let rise = levels[band] - self.history.earlier(simd, band, lag);
                let asinh = ln::<S, f32>(simd, rise.abs() + rise.mul_add(rise, 1.0).sqrt());
                *column = asinh.copysign(rise);
            }
        }
    }
}

pub struct Contrast<S: Simd> {
    pub levels: Levels<S>,
    pub rates: Vec<[f32; 2]>,
    /// Empty until the first frame.
    pub followers: Vec<f32>,
}

impl<S: Simd> Meter<S> for Contrast<S> {
    fn measure(&mut self, simd: S, batch: &Batch<S>, columns: &mut [Lanes<S>]) {
        self.levels.update(simd, batch);
        let levels = self.levels.values[0];
        self.followers.resize(self.rates.len(), levels[0]);
        for ((column, follower), [up, down]) in
            columns.iter_mut().zip(&mut self.followers).zip(&self.rates)
        {
            for frame in 0..batch.n_frames {
                let gap = levels[frame] - *follower;
                *follower += gap * if gap > 0.0 { up } else { down };
                column[frame] = levels[frame] - *follower;
            }
        }
    }
}

/// Larger bends are attacks and releases, and count only as this much.
const LARGEST_BEND: f32 = 1.0;
const LEAST_DEPTH: f32 = 0.005;

pub struct Modulation<S: Simd> {
    levels: Levels<S>,
    lags: Vec<usize>,
    history: History,
    depths: Vec<f32>,
}

impl<S: Simd> Modulation<S> {
    pub fn new(levels: Levels<S>, lags: Vec<usize>) -> Self {
        let history = History::new(1, &lags.iter().map(|lag| 2 * lag).collect::<Vec<_>>());
        Self { levels, depths: vec![LEAST_DEPTH; lags.len()], lags, history }
    }
}

impl<S: Simd> Meter<S> for Modulation<S> {
    #[simd]
    fn measure(&mut self, simd: S, batch: &Batch<S>, columns: &mut [Lanes<S>]) {
        self.levels.update(simd, batch);
        self.history.record::<S>(&self.levels.values, batch.n_frames);
        for ((column, depth), &lag) in columns.iter_mut().zip(&mut self.depths).zip(&self.lags) {
            let middle = self.history.earlier(simd, 0, lag);
            let ends = self.levels.values[0] + self.history.earlier(simd, 0, 2 * lag);
            let mut bends = (ends - middle - middle).abs().min(LARGEST_BEND) + LEAST_DEPTH;
            for frame in 0..batch.n_frames {
                *depth += (bends[frame] - *depth) / (2 * lag + 4) as f32;
                bends[frame] = *depth;
            }
            *column = ln::<S, f32>(simd, bends);
        }
    }
}
