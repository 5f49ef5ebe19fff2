//! Each Gaussian's count and first two moments of the frames, weighted by its responsibility.
//!
//! Moments are taken about the Gaussian's own mean, so variances do not cancel. They are summed in
//! `F` within a block and in `f64` across blocks. A frame whose responsibility is below a
//! hundredth of `F`'s precision is passed over, so the cost follows the Gaussians that matter.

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

pub struct Accumulator<'a, F> {
    bank: &'a Mixtures<F>,
    /// The current state's occupancy of each frame in the block.
    occupancy: Aligned<F>,
    /// The current Gaussian's frames, as an offset into the block's rows and a responsibility.
    active: Vec<(usize, F)>,
    /// With full covariances, those frames less the mean.
    deviations: Aligned<F>,
    counts: Vec<f64>,
    /// For each Gaussian, rows of `stride`: the first moment, then one or `n_features` of the second.
    sums: Vec<f64>,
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
        let n_rows = 1 + if bank.full { bank.n_features } else { 1 };
        Self {
            bank,
            occupancy: Aligned::filled(BLOCK, F::ZERO),
            active: vec![(0, F::ZERO); BLOCK],
            deviations: Aligned::filled(usize::from(bank.full) * BLOCK * bank.stride, F::ZERO),
            counts: vec![0.0; bank.n_gaussians()],
            sums: vec![0.0; bank.n_gaussians() * n_rows * bank.stride],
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
        let (bank, lanes) = (self.bank, lanes::<F, S>());
        let n_active = self.find_active(simd, gaussian, block.n_frames, shares);
        if n_active == 0 {
            return;
        }
        let (active, stride) = (&mut self.active[..n_active], bank.stride);
        let mean = &bank.means[gaussian * stride..][..stride];
        let size = self.sums.len() / bank.n_gaussians();
        let (first, second) = self.sums[gaussian * size..][..size].split_at_mut(stride);
        if !bank.full {
            let job = Diagonal { active, rows: &block.rows, mean, first, second };
            return across(simd, job, stride);
        }
        for ((offset, _), row) in active.iter_mut().zip((0..).step_by(stride)) {
            for at in (0..stride).step_by(lanes) {
                let deviation = load(simd, &block.rows, *offset + at) - load(simd, mean, at);
                store::<S, F>(deviation, &mut self.deviations, row + at);
            }
            *offset = row;
        }
        let rows = &self.deviations[..];
        across(simd, Products { active, rows, feature: None, sums: first }, stride);
        for (feature, sums) in second.chunks_exact_mut(stride).enumerate() {
            across(simd, Products { active, rows, feature: Some(feature), sums }, feature + 1);
        }
    }

    /// Lists and counts the frames for which the Gaussian is responsible.
    #[inline(always)]
    fn find_active<S: Simd>(
        &mut self,
        simd: S,
        gaussian: usize,
        n_frames: usize,
        shares: &[F],
    ) -> usize {
        let (bank, tile) = (self.bank, tile::<F, S>());
        let mut weights = [F::ZERO; BLOCK];
        let mut marks = [0u64; BLOCK / 64];
        let mut count = splat(simd, F::ZERO);
        for at in (0..n_frames).step_by(lanes::<F, S>()) {
            let share =
                load(simd, shares, (at / tile * bank.n_gaussians() + gaussian) * tile + at % tile);
            let weight = share * load(simd, &self.occupancy, at);
            let matters = weight.simd_gt(F::of(Self::NEGLIGIBLE));
            count += matters.select(weight, splat(simd, F::ZERO));
            marks[at / 64] |= matters.to_bitmask() << (at % 64);
            store::<S, F>(weight, &mut weights, at);
        }
        self.counts[gaussian] += count.reduce_sum().wide();
        let (active, mut n_active) = (&mut self.active[..], 0);
        for (word, mut marks) in marks.into_iter().enumerate() {
            while marks != 0 {
                let frame = word * 64 + marks.trailing_zeros() as usize;
                active[n_active] = (frame * bank.stride, weights[frame]);
                n_active += 1;
                marks &= marks - 1;
            }
        }
        n_active
    }

    pub fn finish(self) -> Moments {
        let (bank, n) = (self.bank, self.bank.n_features);
        let n_entries = if bank.full { n * n } else { n };
        let mut moments = Moments {
            counts: vec![0.0; bank.n_slots],
            origins: vec![0.0; bank.n_slots * n],
            first: vec![0.0; bank.n_slots * n],
            second: vec![0.0; bank.n_slots * n_entries],
        };
        let units: Vec<f64> = bank.unit.iter().map(|unit| unit.wide().recip()).collect();
        let sums = self.sums.chunks_exact(self.sums.len() / bank.n_gaussians());
        for (gaussian, (&slot, sums)) in bank.slots.iter().zip(sums).enumerate() {
            moments.counts[slot] = self.counts[gaussian];
            let second = &mut moments.second[slot * n_entries..];
            for d in 0..n {
                let mean = bank.means[gaussian * bank.stride + d].wide();
                moments.origins[slot * n + d] = bank.centre[d].wide() + mean * units[d];
                moments.first[slot * n + d] = sums[d] * units[d];
                if !bank.full {
                    second[d] = sums[bank.stride + d] * units[d] * units[d];
                    continue;
                }
                for e in 0..=d {
                    second[d * n + e] = sums[(1 + d) * bank.stride + e] * units[d] * units[e];
                    second[e * n + d] = second[d * n + e];
                }
            }
        }
        moments
    }
}

/// A sum over the active frames that can run on `N` vectors of features from `at`, in registers.
trait Sum<F: Real> {
    fn run<S: Simd, const N: usize>(&mut self, simd: S, at: usize);
}

#[inline(always)]
fn across<S: Simd, F: Real>(simd: S, mut sum: impl Sum<F>, n_features: usize) {
    let lanes = lanes::<F, S>();
    for at in (0..n_features).step_by(4 * lanes) {
        match (n_features - at).div_ceil(lanes) {
            1 => sum.run::<S, 1>(simd, at),
            2 => sum.run::<S, 2>(simd, at),
            3 => sum.run::<S, 3>(simd, at),
            _ => sum.run::<S, 4>(simd, at),
        }
    }
}

#[inline(always)]
fn add_wide<S: Simd, F: Real>(totals: &mut [f64], vectors: &[Vector<F, S>]) {
    for (totals, vector) in totals.chunks_exact_mut(lanes::<F, S>()).zip(vectors) {
        for (total, value) in totals.iter_mut().zip(vector.as_slice()) {
            *total += value.wide();
        }
    }
}

/// Deviations from the mean and their squares.
struct Diagonal<'a, F> {
    active: &'a [(usize, F)],
    rows: &'a [F],
    mean: &'a [F],
    first: &'a mut [f64],
    second: &'a mut [f64],
}

impl<F: Real> Sum<F> for Diagonal<'_, F> {
    #[inline(always)]
    fn run<S: Simd, const N: usize>(&mut self, simd: S, at: usize) {
        let mean = load_many::<S, F, N>(simd, self.mean, at);
        let (mut first, mut second) = ([splat(simd, F::ZERO); N], [splat(simd, F::ZERO); N]);
        for &(offset, weight) in self.active {
            let row = load_many::<S, F, N>(simd, self.rows, offset + at);
            for n in 0..N {
                let deviation = row[n] - mean[n];
                let weighted = deviation * weight;
                first[n] += weighted;
                second[n] = weighted.mul_add(deviation, second[n]);
            }
        }
        add_wide::<S, F>(&mut self.first[at..], &first);
        add_wide::<S, F>(&mut self.second[at..], &second);
    }
}

/// Deviations, each times its own value in one feature if that is given.
struct Products<'a, F> {
    active: &'a [(usize, F)],
    rows: &'a [F],
    feature: Option<usize>,
    sums: &'a mut [f64],
}

impl<F: Real> Sum<F> for Products<'_, F> {
    #[inline(always)]
    fn run<S: Simd, const N: usize>(&mut self, simd: S, at: usize) {
        let mut sums = [splat(simd, F::ZERO); N];
        for &(offset, weight) in self.active {
            let weight = self.feature.map_or(weight, |d| weight * self.rows[offset + d]);
            let row = load_many::<S, F, N>(simd, self.rows, offset + at);
            for n in 0..N {
                sums[n] = row[n].mul_add(weight, sums[n]);
            }
        }
        add_wide::<S, F>(&mut self.sums[at..], &sums);
    }
}
