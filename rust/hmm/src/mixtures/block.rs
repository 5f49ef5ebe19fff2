use earmark_numeric::*;

use super::Mixtures;

/// The most frames that are scored or accumulated together.
pub const BLOCK: usize = 256;
/// A tile is this many vectors of frames: enough to hide the latency of a multiply-add.
pub const TILE_VECTORS: usize = 8;

#[inline(always)]
pub const fn tile<F: Real, S: Simd>() -> usize {
    TILE_VECTORS * lanes::<F, S>()
}

/// Standardised frames, laid out twice.
#[derive(Debug)]
pub struct Block<F> {
    pub(super) n_frames: usize,
    /// `[frame][stride]`, for moments, which run along the features.
    pub(super) rows: Aligned<F>,
    /// `[tile][feature][frame in tile]`, for scores, which run along the frames. Vectors are then
    /// full whatever the numbers of features and components, and no frame affects another's score.
    pub(super) columns: Aligned<F>,
}

impl<F: Real> Block<F> {
    /// Makes room for up to `n_frames`, and at most [`BLOCK`].
    pub fn new(bank: &Mixtures<F>, n_frames: usize) -> Self {
        let n_frames = n_frames.min(BLOCK);
        let tiled = n_frames.next_multiple_of(TILE_VECTORS * lanes_at::<F>(bank.level));
        Self {
            n_frames: 0,
            rows: Aligned::filled(n_frames * bank.stride, F::ZERO),
            columns: Aligned::filled(tiled * bank.n_features, F::ZERO),
        }
    }

    /// Loads the numbered rows of `frames`.
    pub fn fill(
        &mut self,
        bank: &Mixtures<F>,
        frames: &[F],
        rows: impl ExactSizeIterator<Item = usize>,
    ) {
        self.n_frames = rows.len();
        dispatch!(bank.level, simd => standardise(simd, bank, frames, rows, &mut self.rows));
        dispatch!(bank.level, simd => transpose(simd, bank, self));
    }
}

#[simd]
fn standardise<S: Simd, F: Real>(
    simd: S,
    bank: &Mixtures<F>,
    frames: &[F],
    rows: impl Iterator<Item = usize>,
    out: &mut [F],
) {
    let (centre, unit) = (&bank.centre[..], &bank.unit[..]);
    for (row, out) in rows.zip(out.chunks_exact_mut(bank.stride)) {
        let first = row * bank.n_features;
        for at in (0..bank.stride).step_by(lanes::<F, S>()) {
            let x = load_or(simd, frames, first + at, first + bank.n_features, F::ZERO);
            store::<S, F>((x - load(simd, centre, at)) * load(simd, unit, at), out, at);
        }
    }
}

#[simd]
fn transpose<S: Simd, F: Real>(_: S, bank: &Mixtures<F>, block: &mut Block<F>) {
    let rows = block.rows[..block.n_frames * bank.stride].chunks(tile::<F, S>() * bank.stride);
    for (rows, columns) in
        rows.zip(block.columns.chunks_exact_mut(tile::<F, S>() * bank.n_features))
    {
        for (t, row) in (0..tile::<F, S>()).zip(rows.chunks_exact(bank.stride)) {
            for (column, &value) in columns.chunks_exact_mut(tile::<F, S>()).zip(row) {
                column[t] = value;
            }
        }
    }
}
