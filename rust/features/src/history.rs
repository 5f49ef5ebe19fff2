//! Recent frames of a spectrum, laid out so that one load gives a batch as it was some frames ago.

use earmark_numeric::{Simd, lanes, load, store};

use crate::Lanes;

pub struct History {
    /// One row of `stride` frames for each band.
    values: Vec<f32>,
    stride: usize,
    depth: usize,
    /// Where the latest batch starts in each row, and where the next will.
    now: usize,
    next: usize,
}

impl History {
    pub fn new(n_bands: usize, lags: &[usize]) -> Self {
        let depth = lags.iter().copied().max().unwrap_or(0);
        // An odd number of cache lines keeps the rows from competing for a few cache sets.
        let stride = 16 * ((2 * depth + 64).div_ceil(16) | 1);
        Self { values: vec![0.0; n_bands * stride], stride, depth, now: 0, next: 0 }
    }

    /// Appends the first `n_frames` lanes. The stream's first frame stands for all earlier ones.
    #[inline(always)]
    pub fn record<S: Simd>(&mut self, bands: &[Lanes<S>], n_frames: usize) {
        let (is_first, is_full) = (self.next == 0, self.next + lanes::<f32, S>() > self.stride);
        self.now = if is_first || is_full { self.depth } else { self.next };
        for (row, &band) in self.values.chunks_exact_mut(self.stride).zip(bands) {
            if is_first {
                row[..self.depth].fill(band[0]);
            } else if is_full {
                row.copy_within(self.next - self.depth..self.next, 0);
            }
            store::<S, f32>(band, row, self.now);
        }
        self.next = self.now + n_frames;
    }

    /// One band of the latest batch, `lag` frames earlier.
    #[inline(always)]
    pub fn earlier<S: Simd>(&self, simd: S, band: usize, lag: usize) -> Lanes<S> {
        load(simd, &self.values, band * self.stride + self.now - lag)
    }
}
