//! Each Gaussian's count and first two moments of the frames, weighted by its responsibility.
//!
//! Moments are taken about the Gaussian's own mean, so variances do not cancel. They are summed in
//! `F` within a block and in `f64` across blocks. Responsibilities below a hundredth of `F`'s
//! precision are passed over, so the cost follows the Gaussians that matter.

use earmark_numeric::*;

use super::block::tile;
use super::{BLOCK, Block, Mixtures};
use crate::error::check_frames;
use crate::{Pulse, Result};

/// Sums over frames for each `[state][component]`, in the frames' own units.
#[derive(Debug)]
pub struct Moments {
    pub counts: Vec<f64>,
    /// The points about which the moments are taken: the means, to the precision used.
    pub origins: Vec<f64>,
    pub first: Vec<f64>,
    /// Shaped as the variances are.
    pub second: Vec<f64>,
}

/// How much of each frame belongs to each state.
#[derive(Clone, Copy)]
pub enum Occupancy<'a, F> {
    /// `[frame][state]`, from 0 to 1.
    Soft(&'a [F]),
    /// The one state of each frame.
    Hard(&'a [u32]),
}

/// The spare cache line keeps the features of one frame out of each other's cache sets.
const PITCH: usize = BLOCK + 16;

pub struct Accumulator<'a, F> {
    bank: &'a Mixtures<F>,
    /// The current state's occupancy of each frame in the block.
    occupancy: Aligned<F>,
    /// The current Gaussian's vectors of frames: where each is in the block's first column, and
    /// their responsibilities end to end.
    active: Vec<usize>,
    weights: Aligned<F>,
    /// With full covariances, those frames less the mean, `[feature][frame]`.
    deviations: Aligned<F>,
    counts: Vec<f64>,
    /// `[gaussian][feature]`, and the same or `[gaussian][feature][feature]`.
    first: Vec<f64>,
    second: Vec<f64>,
}

impl<F: Real> Mixtures<F> {
    /// Gives the moments, and the log-likelihood of the frames weighted by their occupancy.
    pub fn accumulate(
        &self,
        frames: &[F],
        occupancy: Occupancy<F>,
        pulse: Pulse,
    ) -> Result<(Moments, f64)> {
        check_frames(frames, self.n_features, 0)?;
        let (n_frames, n_states) = (frames.len() / self.n_features, self.n_states());
        let mut block = Block::new(self, n_frames);
        let mut sums = Accumulator::new(self);
        let mut shares = Aligned::filled(self.n_shares(), F::ZERO);
        let mut total = 0.0;
        match occupancy {
            Occupancy::Soft(weights) => {
                for (index, weights) in weights.chunks(BLOCK * n_states).enumerate() {
                    pulse()?;
                    block.fill(self, frames, index * BLOCK..n_frames.min((index + 1) * BLOCK));
                    for state in 0..n_states {
                        if sums.occupy(weights, n_states, &[state]) {
                            total += sums.score(state, &block, &mut shares);
                            sums.add(state, &block, &shares);
                        }
                    }
                }
            }
            Occupancy::Hard(states) => {
                let mut order: Vec<usize> = (0..n_frames).collect();
                order.sort_by_key(|&row| states[row]);
                for rows in order
                    .chunk_by(|&a, &b| states[a] == states[b])
                    .flat_map(|run| run.chunks(BLOCK))
                {
                    pulse()?;
                    let state = states[rows[0]] as usize;
                    block.fill(self, frames, rows.iter().copied());
                    sums.occupy(&[F::ONE; BLOCK][..rows.len()], 1, &[0]);
                    total += sums.score(state, &block, &mut shares);
                    sums.add(state, &block, &shares);
                }
            }
        }
        Ok((sums.finish(), total))
    }
}

impl<'a, F: Real> Accumulator<'a, F> {
    const NEGLIGIBLE: f64 = 0.01 * F::EPSILON;

    pub fn new(bank: &'a Mixtures<F>) -> Self {
        let (n_gaussians, n_features) = (bank.n_gaussians(), bank.n_features);
        Self {
            bank,
            occupancy: Aligned::filled(BLOCK, F::ZERO),
            active: Vec::with_capacity(BLOCK),
            weights: Aligned::filled(BLOCK, F::ZERO),
            deviations: Aligned::filled(usize::from(bank.full) * PITCH * n_features, F::ZERO),
            counts: vec![0.0; n_gaussians],
            first: vec![0.0; n_gaussians * n_features],
            second: vec![0.0; n_gaussians * n_features * if bank.full { n_features } else { 1 }],
        }
    }

    /// Sets the occupancy to the sum of some columns of `weights`, and says whether any is left.
    pub fn occupy(&mut self, weights: &[F], width: usize, columns: &[usize]) -> bool {
        self.occupancy.fill(F::ZERO);
        for &column in columns {
            for (sum, row) in self.occupancy.iter_mut().zip(weights.chunks_exact(width)) {
                *sum += row[column];
            }
        }
        self.occupancy.iter().any(|&weight| weight > F::of(Self::NEGLIGIBLE))
    }

    /// Fills in one state's `shares`, and gives its log-likelihood weighted by the occupancy.
    pub fn score(&self, state: usize, block: &Block<F>, shares: &mut [F]) -> f64 {
        let mut scores = [F::ZERO; BLOCK];
        dispatch!(self.bank.level, simd => self.score_tiles(simd, state, block, shares, &mut scores));
        let pairs = self.occupancy.iter().zip(scores).filter(|(weight, _)| **weight > F::ZERO);
        pairs.map(|(weight, score)| weight.wide() * score.wide()).sum()
    }

    #[inline(always)]
    fn score_tiles<S: Simd>(
        &self,
        simd: S,
        state: usize,
        block: &Block<F>,
        shares: &mut [F],
        scores: &mut [F],
    ) {
        let (bank, tile) = (self.bank, tile::<F, S>());
        for index in 0..block.n_frames.div_ceil(tile) {
            let shares = &mut shares[(index * bank.n_gaussians() + bank.firsts[state]) * tile..];
            bank.score_tile(simd, state, block, index, shares, true, &mut scores[index * tile..]);
        }
    }

    /// Adds the block to one state's Gaussians, by the occupancy and their shares.
    pub fn add(&mut self, state: usize, block: &Block<F>, shares: &[F]) {
        for gaussian in self.bank.gaussians(state) {
            dispatch!(self.bank.level, simd => self.add_gaussian(simd, gaussian, block, shares));
        }
    }

    #[simd]
    fn add_gaussian<S: Simd>(&mut self, simd: S, gaussian: usize, block: &Block<F>, shares: &[F]) {
        self.find_active(simd, gaussian, block.n_frames, shares);
        if self.active.is_empty() {
            return;
        }
        let n_features = self.bank.n_features;
        if self.bank.full {
            for d in 0..n_features {
                self.add_deviations(simd, gaussian, block, d);
                in_fours!(d + 1, e, N => self.add_products::<S, N>(simd, gaussian, d, e));
            }
        } else {
            in_fours!(n_features, d, N => self.add_squares::<S, N>(simd, gaussian, block, d));
        }
    }

    /// Lists and counts the frames for which the Gaussian is responsible.
    #[inline(always)]
    fn find_active<S: Simd>(&mut self, simd: S, gaussian: usize, n_frames: usize, shares: &[F]) {
        let (bank, tile, lanes) = (self.bank, tile::<F, S>(), lanes::<F, S>());
        let (occupancy, weights) = (&self.occupancy[..], &mut self.weights[..]);
        let (mut count, mut n_active) = (splat(simd, F::ZERO), 0);
        self.active.resize(BLOCK / lanes, 0);
        let (active, shares) = (&mut self.active[..], &shares[gaussian * tile..]);
        let (n_shares, n_values) = (bank.n_gaussians() * tile, bank.n_features * tile);
        for at in (0..n_frames).step_by(lanes) {
            let share = load(simd, shares, at / tile * n_shares + at % tile);
            let weight = share * load(simd, occupancy, at);
            let matters = weight.simd_gt(F::of(Self::NEGLIGIBLE));
            let weight = matters.select(weight, splat(simd, F::ZERO));
            count += weight;
            store::<S, F>(weight, weights, n_active * lanes);
            active[n_active] = at / tile * n_values + at % tile;
            n_active += usize::from(matters.any_true());
        }
        self.active.truncate(n_active);
        self.counts[gaussian] += count.reduce_sum().wide();
    }

    /// Adds the deviations and their squares, for `N` features from `d`.
    #[inline(always)]
    fn add_squares<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        gaussian: usize,
        block: &Block<F>,
        d: usize,
    ) {
        let (tile, lanes, cell) =
            (tile::<F, S>(), lanes::<F, S>(), gaussian * self.bank.n_features + d);
        let mean: [F; N] = std::array::from_fn(|n| self.bank.means[cell + n]);
        let columns = &block.columns[d * tile..];
        let (mut first, mut second) = ([splat(simd, F::ZERO); N], [splat(simd, F::ZERO); N]);
        for (&at, weight) in self.active.iter().zip(self.weights.chunks_exact(lanes)) {
            let (weight, columns) =
                (load(simd, weight, 0), &columns[at..at + (N - 1) * tile + lanes]);
            for n in 0..N {
                let deviation = load(simd, columns, n * tile) - mean[n];
                let weighted = deviation * weight;
                first[n] += weighted;
                second[n] = weighted.mul_add(deviation, second[n]);
            }
        }
        add_lanes::<S, F>(&mut self.first[cell..], &first);
        add_lanes::<S, F>(&mut self.second[cell..], &second);
    }

    /// Adds the deviations in feature `d`, and keeps them, times the root of their weight.
    #[inline(always)]
    fn add_deviations<S: Simd>(&mut self, simd: S, gaussian: usize, block: &Block<F>, d: usize) {
        let (lanes, cell) = (lanes::<F, S>(), gaussian * self.bank.n_features + d);
        let (mean, column) = (self.bank.means[cell], &block.columns[d * tile::<F, S>()..]);
        let (weights, kept) = (&mut self.weights[..], &mut self.deviations[d * PITCH..]);
        let mut sum = splat(simd, F::ZERO);
        for (&at, place) in self.active.iter().zip((0..).step_by(lanes)) {
            if d == 0 {
                store::<S, F>(load(simd, weights, place).sqrt(), weights, place);
            }
            let root = load(simd, weights, place);
            let deviation = (load(simd, column, at) - mean) * root;
            sum = deviation.mul_add(root, sum);
            store::<S, F>(deviation, kept, place);
        }
        add_lanes::<S, F>(&mut self.first[cell..], &[sum]);
    }

    /// Adds the products of the kept deviations in feature `d` with those in `N` features from `e`.
    #[inline(always)]
    fn add_products<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        gaussian: usize,
        d: usize,
        e: usize,
    ) {
        let (lanes, n_features) = (lanes::<F, S>(), self.bank.n_features);
        let (own, others) =
            (&self.deviations[d * PITCH..][..BLOCK], &self.deviations[e * PITCH..][..N * PITCH]);
        let mut sums = [splat(simd, F::ZERO); N];
        for at in (0..BLOCK.min(self.active.len() * lanes)).step_by(lanes) {
            for (n, sum) in sums.iter_mut().enumerate() {
                *sum = load(simd, own, at).mul_add(load(simd, others, n * PITCH + at), *sum);
            }
        }
        add_lanes::<S, F>(&mut self.second[(gaussian * n_features + d) * n_features + e..], &sums);
    }

    pub fn finish(self) -> Moments {
        let (bank, n) = (self.bank, self.bank.n_features);
        let n_entries = self.second.len() / bank.n_gaussians();
        let mut moments = Moments {
            counts: vec![0.0; bank.n_slots],
            origins: vec![0.0; bank.n_slots * n],
            first: vec![0.0; bank.n_slots * n],
            second: vec![0.0; bank.n_slots * n_entries],
        };
        let units: Vec<f64> = bank.unit.iter().map(|unit| unit.wide().recip()).collect();
        for (gaussian, &slot) in bank.slots.iter().enumerate() {
            moments.counts[slot] = self.counts[gaussian];
            let (sums, second) =
                (&self.second[gaussian * n_entries..], &mut moments.second[slot * n_entries..]);
            for d in 0..n {
                let mean = bank.means[gaussian * n + d].wide();
                moments.origins[slot * n + d] = bank.centre[d].wide() + mean * units[d];
                moments.first[slot * n + d] = self.first[gaussian * n + d] * units[d];
                if !bank.full {
                    second[d] = sums[d] * units[d] * units[d];
                    continue;
                }
                for e in 0..=d {
                    second[d * n + e] = sums[d * n + e] * units[d] * units[e];
                    second[e * n + d] = second[d * n + e];
                }
            }
        }
        moments
    }
}

/// Covers `0..$len` with calls for `$n` features from `$at`: four at a time, as registers allow.
macro_rules! in_fours {
    ($len:expr, $at:ident, $n:ident => $call:expr) => {{
        for $at in (0..$len / 4).map(|four| 4 * four) {
            const $n: usize = 4;
            $call;
        }
        for $at in $len / 4 * 4..$len {
            const $n: usize = 1;
            $call;
        }
    }};
}
use in_fours;

#[inline(always)]
fn add_lanes<S: Simd, F: Real>(totals: &mut [f64], vectors: &[Vector<F, S>]) {
    for (total, vector) in totals[..vectors.len()].iter_mut().zip(vectors) {
        *total += vector.reduce_sum().wide();
    }
}
