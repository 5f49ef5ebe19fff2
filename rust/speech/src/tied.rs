//! Senones that share codebooks of Gaussians, as in CMU Sphinx's tied-mixture models.
//!
//! A senone's score is the sum over streams of `ln Σ weight · density`. Each codebook is scored
//! once a frame, and only the Gaussians near its best enter the sums, which run over all of its
//! senones at once. Frames go through in blocks, so a codebook's tables are read from the cache.

use earmark_numeric::{
    Aligned, Level, Simd, SimdBase, SimdFloat, SimdMask, Vector, dispatch, exp, lanes, level, ln,
    load, simd, splat, store,
};

use crate::{Invalid, highest, require};

/// Tables are padded to a multiple of the widest vector.
const PAD: usize = 16;
/// Frames that share one load of each mean and scale.
const TILE: usize = 8;
const BLOCK: usize = 4 * TILE;

/// The parameters of one stream, which covers the next `n_features` columns of a frame.
pub struct Codebooks<'a> {
    pub n_features: usize,
    /// Both `[codebook][gaussian][feature]`.
    pub means: &'a [f32],
    pub variances: &'a [f32],
    /// `[senone][gaussian]`.
    pub weights: &'a [f32],
}

/// One codebook in one stream.
struct Table {
    /// `[gaussian / PAD][feature][scale, -mean * scale][gaussian % PAD]`.
    gaussians: Aligned<f32>,
    log_peaks: Aligned<f32>,
    /// `[gaussian][senone]`, for the senones of this codebook, padded to `width`.
    weights: Aligned<f32>,
    width: usize,
}

/// Room for the Gaussians near a codebook's best: their rows of weights, and relative densities.
struct Near {
    rows: Vec<usize>,
    shares: Vec<f32>,
}

pub struct TiedMixtures {
    /// Each stream's number of features, and its tables.
    streams: Vec<(usize, Vec<Table>)>,
    /// Where each senone is, among the padded senones of all codebooks.
    columns: Vec<u32>,
    reach: f32,
    floor: f32,
    level: Level,
}

impl TiedMixtures {
    /// Gaussians more than `reach` nats below their codebook's best are left out. No senone scores
    /// more than `floor` nats below the best Gaussian in a stream. Infinities make it exact.
    pub fn new(
        streams: &[Codebooks],
        codebook_of: &[u32],
        n_gaussians: usize,
        reach: f32,
        floor: f32,
    ) -> Result<Self, Invalid> {
        require(reach >= 0.0 && floor >= 0.0, "reach and floor cannot be negative")?;
        require(n_gaussians > 0 && !streams.is_empty(), "there are no Gaussians")?;
        let n_codebooks = codebook_of.iter().max().map_or(0, |&last| last as usize + 1);
        for stream in streams {
            require(
                n_codebooks * stream.n_features > 0
                    && stream.means.len() >= n_codebooks * n_gaussians * stream.n_features
                    && stream.variances.len() == stream.means.len()
                    && stream.weights.len() == codebook_of.len() * n_gaussians,
                "means, variances and weights differ in size",
            )?;
        }
        let mut members = vec![Vec::new(); n_codebooks];
        codebook_of.iter().enumerate().for_each(|(s, &book)| members[book as usize].push(s));
        let (mut columns, mut first) = (vec![0; codebook_of.len()], 0);
        for senones in &members {
            (first..).zip(senones).for_each(|(column, &senone)| columns[senone] = column);
            first += senones.len().next_multiple_of(PAD) as u32;
        }
        let tables = |stream: &Codebooks| {
            let table =
                |(book, senones): (_, &Vec<_>)| Table::new(stream, n_gaussians, book, senones);
            (stream.n_features, members.iter().enumerate().map(table).collect())
        };
        Ok(Self {
            streams: streams.iter().map(tables).collect(),
            columns,
            reach,
            floor,
            level: level(),
        })
    }

    pub fn n_features(&self) -> usize {
        self.streams.iter().map(|stream| stream.0).sum()
    }

    pub fn n_senones(&self) -> usize {
        self.columns.len()
    }

    /// Fills `scores`, `[frame][senone]`, from `frames`, `[frame][feature]`.
    pub fn log_likelihood(&self, frames: &[f32], scores: &mut [f32]) {
        assert_eq!(frames.len() * self.n_senones(), scores.len() * self.n_features());
        dispatch!(self.level, simd => score(simd, self, frames, scores));
    }
}

impl Table {
    fn new(stream: &Codebooks, n_gaussians: usize, book: usize, senones: &[usize]) -> Self {
        let (n_features, padded) = (stream.n_features, n_gaussians.next_multiple_of(PAD));
        let width = senones.len().next_multiple_of(PAD);
        let mut table = Self {
            gaussians: Aligned::filled(padded * n_features * 2, 0.0),
            log_peaks: Aligned::filled(padded, f32::NEG_INFINITY),
            weights: Aligned::filled(padded * width, 0.0),
            width,
        };
        for gaussian in 0..n_gaussians {
            let mut log_peak = 0.0;
            for feature in 0..n_features {
                let from = (book * n_gaussians + gaussian) * n_features + feature;
                let scale = (0.5 / stream.variances[from]).sqrt();
                let to = ((gaussian / PAD) * n_features + feature) * 2 * PAD + gaussian % PAD;
                table.gaussians[to] = scale;
                table.gaussians[to + PAD] = -stream.means[from] * scale;
                log_peak -= 0.5 * (std::f32::consts::TAU * stream.variances[from]).ln();
            }
            table.log_peaks[gaussian] = log_peak;
            for (column, senone) in senones.iter().enumerate() {
                table.weights[gaussian * width + column] =
                    stream.weights[senone * n_gaussians + gaussian];
            }
        }
        table
    }

    /// Log densities, `[frame][gaussian]`, of a tile of frames given as `[feature][frame]`.
    #[inline(always)]
    fn densities<S: Simd>(&self, simd: S, tile: &[[f32; TILE]], densities: &mut [f32]) {
        let n_gaussians = self.log_peaks.len();
        for first in (0..n_gaussians).step_by(lanes::<f32, S>()) {
            let group = &self.gaussians[first / PAD * tile.len() * 2 * PAD..];
            let mut sums = [splat(simd, 0.0f32); TILE];
            for (values, row) in tile.iter().zip(group.as_chunks::<{ 2 * PAD }>().0) {
                let (scale, shift) =
                    (load(simd, row, first % PAD), load(simd, row, PAD + first % PAD));
                for (sum, &value) in sums.iter_mut().zip(values) {
                    let distance = scale.mul_add(value, shift);
                    *sum = distance.mul_add(distance, *sum);
                }
            }
            let peak = load(simd, &self.log_peaks, first);
            for (frame, sum) in sums.into_iter().enumerate() {
                store::<S, f32>(peak - sum, densities, frame * n_gaussians + first);
            }
        }
    }

    /// Mixes one frame's log `densities` into its senones' `scores`, and returns the best density.
    #[inline(always)]
    fn mix<S: Simd>(
        &self,
        simd: S,
        densities: &[f32],
        reach: f32,
        near: &mut Near,
        scores: &mut [f32],
    ) -> f32 {
        let step = lanes::<f32, S>();
        let mut best = splat(simd, f32::MIN);
        for at in (0..densities.len()).step_by(step) {
            best = best.max(load(simd, densities, at));
        }
        let best = best.reduce_max();
        let mut n_near = 0;
        for first in (0..densities.len()).step_by(64) {
            let mut chosen = 0;
            for at in (first..densities.len().min(first + 64)).step_by(step) {
                chosen |=
                    load(simd, densities, at).simd_ge(best - reach).to_bitmask() << (at - first);
            }
            while chosen != 0 {
                let gaussian = first + chosen.trailing_zeros() as usize;
                (near.rows[n_near], near.shares[n_near]) =
                    (gaussian * self.width, densities[gaussian]);
                n_near += 1;
                chosen &= chosen - 1;
            }
        }
        for at in (0..n_near).step_by(step) {
            let shares = exp::<S, f32>(simd, (load(simd, &near.shares, at) - best).min(0.0));
            store::<S, f32>(shares, &mut near.shares, at);
        }
        let near = (&near.rows[..n_near], &near.shares[..n_near]);
        let mut at = 0;
        while at + 4 * step <= self.width {
            at += self.sum::<S, 4>(simd, near, best, at, scores);
        }
        while at < self.width {
            at += self.sum::<S, 1>(simd, near, best, at, scores);
        }
        best
    }

    /// Scores `N` vectors of senones from `at`, and returns how many senones that is.
    #[inline(always)]
    fn sum<S: Simd, const N: usize>(
        &self,
        simd: S,
        (rows, shares): (&[usize], &[f32]),
        best: f32,
        at: usize,
        scores: &mut [f32],
    ) -> usize {
        let (step, weights) = (lanes::<f32, S>(), &self.weights[at..]);
        let mut sums: [Vector<f32, S>; N] = [splat(simd, f32::MIN_POSITIVE); N];
        for (&row, &density) in rows.iter().zip(shares) {
            let row = &weights[row..][..N * step];
            for (n, sum) in sums.iter_mut().enumerate() {
                *sum = load(simd, row, n * step).mul_add(density, *sum);
            }
        }
        for (n, sum) in sums.into_iter().enumerate() {
            store::<S, f32>(ln::<S, f32>(simd, sum) + best, scores, at + n * step);
        }
        N * step
    }
}

#[simd]
fn score<S: Simd>(simd: S, model: &TiedMixtures, frames: &[f32], scores: &mut [f32]) {
    let (n_features, n_senones) = (model.n_features(), model.n_senones());
    let width: usize = model.streams[0].1.iter().map(|table| table.width).sum();
    let n_gaussians = model.streams[0].1[0].log_peaks.len();
    let mut densities = Aligned::filled(TILE * n_gaussians, 0.0);
    let mut parts = Aligned::filled(BLOCK * width, 0.0);
    let mut totals = Aligned::filled(BLOCK * width, 0.0f32);
    let mut near = Near { rows: vec![0; n_gaussians], shares: vec![0.0; n_gaussians] };
    let blocks = frames.chunks(BLOCK * n_features).zip(scores.chunks_mut(BLOCK * n_senones));
    for (block, scores) in blocks {
        let mut tiles = vec![[0.0; TILE]; BLOCK / TILE * n_features];
        for (frame, values) in block.chunks_exact(n_features).enumerate() {
            for (row, &value) in tiles[frame / TILE * n_features..].iter_mut().zip(values) {
                row[frame % TILE] = value;
            }
        }
        let n_tiles = (block.len() / n_features).div_ceil(TILE);
        totals.fill(0.0);
        let mut first_feature = 0;
        for (n_in_stream, tables) in &model.streams {
            let (mut bests, mut column) = ([f32::NEG_INFINITY; BLOCK], 0);
            for table in tables {
                for (index, tile) in tiles.chunks_exact(n_features).take(n_tiles).enumerate() {
                    table.densities(simd, &tile[first_feature..][..*n_in_stream], &mut densities);
                    for (frame, row) in (index * TILE..).zip(densities.chunks_exact(n_gaussians)) {
                        let part = &mut parts[frame * width + column..];
                        let best = table.mix(simd, row, model.reach, &mut near, part);
                        bests[frame] = highest([bests[frame], best]);
                    }
                }
                column += table.width;
            }
            let rows = totals.chunks_exact_mut(width).zip(parts.chunks_exact(width));
            for ((total, part), best) in rows.zip(bests).take(n_tiles * TILE) {
                for at in (0..width).step_by(lanes::<f32, S>()) {
                    let floored = load(simd, part, at).max(best - model.floor);
                    store::<S, f32>(load(simd, total, at) + floored, total, at);
                }
            }
            first_feature += n_in_stream;
        }
        for (row, total) in scores.chunks_exact_mut(n_senones).zip(totals.chunks_exact(width)) {
            row.iter_mut().zip(&model.columns).for_each(|(score, &at)| *score = total[at as usize]);
        }
    }
}
