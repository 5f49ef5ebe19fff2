//! The forward recursion, `prior'[j] = Σ_i prior[i] b[i] a[i][j]`. On turned arcs and reversed
//! frames it is also the backward one.
//!
//! A step runs on scaled probabilities while every state's prior stays [`reliable`]. Where one does
//! not (sharp emissions, with arcs missing), the step is done again in logs, and the recursion
//! stays in logs until the states are close again. So no path is lost to underflow, however far
//! behind it falls before it wins.

use std::mem::swap;

use earmark_numeric::*;

use super::links::{LogTotal, Total, negligible, reliable};
use super::{Chain, Links, Row};
use crate::{Error, Result};

/// One frame's scores: `n_states` values of `all`, from `at`.
#[derive(Clone, Copy)]
pub struct Scores<'a, F> {
    pub all: &'a [F],
    pub at: usize,
    pub n_states: usize,
}

impl<F: Real> Scores<'_, F> {
    /// The vector that begins at `state`, with `padding` past the last state.
    #[inline(always)]
    pub fn load_or<S: Simd>(self, simd: S, state: usize, padding: F) -> Vector<F, S> {
        load_or(simd, self.all, self.at + state, self.at + self.n_states, padding)
    }

    #[inline(always)]
    pub fn load<S: Simd>(self, simd: S, state: usize) -> Vector<F, S> {
        self.load_or(simd, state, F::NEG_INFINITY)
    }

    #[inline(always)]
    fn peak<S: Simd>(self, simd: S) -> F {
        let mut peak = splat(simd, F::NEG_INFINITY);
        for at in (0..self.n_states).step_by(lanes::<F, S>()) {
            peak = peak.max(self.load(simd, at));
        }
        peak.reduce_max()
    }
}

#[derive(Debug)]
pub struct Sweep<F> {
    /// Each state's weight before the next frame.
    pub(super) prior: Aligned<F>,
    /// Each state's weight after the last frame. Times `gain`, it leads along the arcs to `prior`.
    pub(super) weighted: Row<F>,
    pub(super) gain: F,
    /// Whether both rows hold logs.
    pub(super) in_logs: bool,
    spare: Aligned<F>,
    /// The true prior is `prior` times `scale` times `exp(log_scale)`.
    scale: f64,
    log_scale: f64,
}

impl<F: Real> Sweep<F> {
    pub fn new(log_prior: &[F]) -> Self {
        Self {
            prior: log_prior.into(),
            weighted: Row::new(log_prior.len()),
            gain: F::ONE,
            in_logs: true,
            spare: log_prior.into(),
            scale: 1.0,
            log_scale: 0.0,
        }
    }

    pub fn restart(&mut self, log_prior: &[F]) {
        self.prior.copy_from_slice(log_prior);
        (self.in_logs, self.scale, self.log_scale) = (true, 1.0, 0.0);
    }

    /// Takes rows of scores, and ends the sequence with the last if `ends`. Gives the
    /// log-likelihood if the sequence has ended.
    pub fn run(&mut self, chain: &Chain<F>, scores: &[F], ends: bool) -> Option<f64> {
        dispatch!(chain.level, simd => self.run_on(simd, chain, scores, ends))
    }

    #[simd]
    fn run_on<S: Simd>(&mut self, simd: S, chain: &Chain<F>, all: &[F], ends: bool) -> Option<f64> {
        let n_states = chain.n_states;
        let end = all.len() - usize::from(ends) * n_states;
        for at in (0..end).step_by(n_states) {
            self.step(simd, &chain.ahead, Scores { all, at, n_states }, false);
        }
        ends.then(|| self.close(simd, Scores { all, at: end, n_states }, &chain.log_exit))
    }

    /// Takes one frame, and says whether any path can emit it.
    #[inline(always)]
    pub(super) fn step<S: Simd>(
        &mut self,
        simd: S,
        links: &Links<F>,
        scores: Scores<F>,
        needs_logs: bool,
    ) -> bool {
        let peak = scores.peak(simd);
        let scaled = !needs_logs && (!self.in_logs || self.leave_logs(simd, scores.n_states));
        (scaled && self.step_scaled(simd, links, scores, peak))
            || self.step_in_logs(simd, links, scores, peak)
    }

    #[inline(always)]
    fn step_scaled<S: Simd>(
        &mut self,
        simd: S,
        links: &Links<F>,
        scores: Scores<F>,
        peak: F,
    ) -> bool {
        let (lanes, zero) = (lanes::<F, S>(), splat(simd, F::ZERO));
        let (prior, weighted) = (&self.prior[..], self.weighted.states_mut());
        let mut total = zero;
        for at in (0..prior.len()).step_by(lanes) {
            let likelihood = exp::<S, F>(simd, scores.load(simd, at) - peak);
            // Dropping what cannot matter keeps slow subnormal numbers out of the products.
            let likelihood = likelihood.simd_ge(F::of(negligible::<F>())).select(likelihood, zero);
            let weight = load(simd, prior, at) * likelihood;
            total += weight;
            store::<S, F>(weight, weighted, at);
        }
        let total = total.reduce_sum();
        let (gain, next) = (F::ONE / total, &mut self.spare[..]);
        links.follow::<S, Total>(simd, &mut self.weighted, next);
        let mut n_reliable = 0;
        for at in (0..next.len()).step_by(lanes) {
            let prior = load(simd, next, at) * gain;
            n_reliable += prior.simd_ge(F::of(reliable::<F>())).to_bitmask().count_ones() as usize;
            store::<S, F>(prior, next, at);
        }
        if n_reliable < scores.n_states {
            return false;
        }
        swap(&mut self.prior, &mut self.spare);
        self.gain = gain;
        self.log_scale += peak.wide();
        self.scale *= total.wide();
        if self.scale < 1e-200 {
            self.log_scale += self.scale.ln();
            self.scale = 1.0;
        }
        true
    }

    #[simd]
    fn step_in_logs<S: Simd>(
        &mut self,
        simd: S,
        links: &Links<F>,
        scores: Scores<F>,
        peak: F,
    ) -> bool {
        let possible = self.weigh_in_logs(simd, scores, peak);
        links.follow::<S, LogTotal>(simd, &mut self.weighted, &mut self.prior);
        possible
    }

    /// Sets `weighted` to the logs of prior times likelihood, with the largest at zero.
    #[inline(always)]
    fn weigh_in_logs<S: Simd>(&mut self, simd: S, scores: Scores<F>, peak: F) -> bool {
        let (prior, weighted) = (&self.prior[..], self.weighted.states_mut());
        let peak = if peak > F::NEG_INFINITY { peak } else { F::ZERO };
        let mut best = splat(simd, F::NEG_INFINITY);
        for at in (0..prior.len()).step_by(lanes::<F, S>()) {
            let prior = load(simd, prior, at);
            let prior = if self.in_logs { prior } else { ln::<S, F>(simd, prior) };
            let weight = prior + (scores.load(simd, at) - peak);
            best = best.max(weight);
            store::<S, F>(weight, weighted, at);
        }
        let best = best.reduce_max();
        self.in_logs = true;
        self.log_scale += peak.wide() + best.wide();
        if best > F::NEG_INFINITY {
            for at in (0..weighted.len()).step_by(lanes::<F, S>()) {
                store::<S, F>(load(simd, weighted, at) - best, weighted, at);
            }
        }
        best > F::NEG_INFINITY
    }

    /// Goes back to scaled probabilities if every state's would be reliable.
    #[simd]
    fn leave_logs<S: Simd>(&mut self, simd: S, n_states: usize) -> bool {
        let (prior, mut n_reliable) = (&mut self.prior[..], 0);
        for at in (0..prior.len()).step_by(lanes::<F, S>()) {
            let close = load(simd, prior, at).simd_ge(F::of(reliable::<F>().ln()));
            n_reliable += close.to_bitmask().count_ones() as usize;
        }
        if n_reliable == n_states {
            for at in (0..prior.len()).step_by(lanes::<F, S>()) {
                store::<S, F>(exp::<S, F>(simd, load(simd, prior, at)), prior, at);
            }
            self.in_logs = false;
        }
        !self.in_logs
    }

    /// Takes the last frame, and gives the log-likelihood of the whole sequence.
    #[simd]
    pub(super) fn close<S: Simd>(&mut self, simd: S, scores: Scores<F>, log_exit: &[F]) -> f64 {
        self.weigh_in_logs(simd, scores, scores.peak(simd));
        for (sum, (&weight, &exit)) in
            self.spare.iter_mut().zip(self.weighted.states().iter().zip(log_exit))
        {
            *sum = weight + exit;
        }
        self.log_scale + self.scale.ln() + softmax(simd, &mut self.spare)
    }

    /// Whether any path has emitted all the frames so far.
    pub(super) fn is_alive(&self) -> bool {
        self.log_scale > f64::NEG_INFINITY
    }
}

/// Turns logs into probabilities that sum to one, and gives the log of what they summed to.
#[inline(always)]
pub(super) fn softmax<S: Simd, F: Real>(simd: S, row: &mut [F]) -> f64 {
    let peak = Scores { all: row, at: 0, n_states: row.len() }.peak(simd);
    for at in (0..row.len()).step_by(lanes::<F, S>()) {
        store::<S, F>(exp::<S, F>(simd, load(simd, row, at) - peak), row, at);
    }
    peak.wide() + normalise(simd, row).wide().ln()
}

/// Scales `row` to sum to one, and gives what it summed to.
#[inline(always)]
pub(super) fn normalise<S: Simd, F: Real>(simd: S, row: &mut [F]) -> F {
    let mut total = splat(simd, F::ZERO);
    for at in (0..row.len()).step_by(lanes::<F, S>()) {
        total += load(simd, row, at);
    }
    let total = total.reduce_sum();
    let gain = F::ONE / total;
    for at in (0..row.len()).step_by(lanes::<F, S>()) {
        store::<S, F>(load(simd, row, at) * gain, row, at);
    }
    total
}

/// Copies `row` to `out[at..]`. Its padding spills over, so rows must be written in order.
#[inline(always)]
pub(super) fn put_row<S: Simd, F: Real>(simd: S, row: &[F], out: &mut [F], at: usize) {
    for state in (0..row.len()).step_by(lanes::<F, S>()) {
        store_within::<S, F>(load(simd, row, state), out, at + state);
    }
}

/// The causal probability of each state, given the frames up to and including its own.
#[derive(Debug)]
pub struct Filter<F> {
    sweep: Sweep<F>,
    probabilities: Aligned<F>,
    /// The log of what `sweep.weighted` sums to, with its gain.
    log_total: f64,
    n_frames: usize,
}

impl<F: Real> Filter<F> {
    pub fn new(chain: &Chain<F>) -> Self {
        let probabilities = Aligned::filled(chain.stride, F::ZERO);
        Self { sweep: Sweep::new(&chain.log_start), probabilities, log_total: 0.0, n_frames: 0 }
    }

    /// The log-likelihood of the frames so far, wherever the path ends.
    pub fn log_likelihood(&self) -> f64 {
        self.sweep.log_scale + self.sweep.scale.ln() + self.log_total
    }

    /// Takes rows of scores and fills as many rows of `out`.
    pub fn push(&mut self, chain: &Chain<F>, scores: &[F], out: &mut [F]) -> Result<()> {
        dispatch!(chain.level, simd => self.push_on(simd, chain, scores, out))
    }

    #[simd]
    fn push_on<S: Simd>(
        &mut self,
        simd: S,
        chain: &Chain<F>,
        all: &[F],
        out: &mut [F],
    ) -> Result<()> {
        let n_states = chain.n_states;
        for at in (0..all.len()).step_by(n_states) {
            if !self.sweep.step(simd, &chain.ahead, Scores { all, at, n_states }, false) {
                return Err(Error::Impossible { row: self.n_frames });
            }
            let row = &mut self.probabilities[..];
            put_row(simd, self.sweep.weighted.states(), row, 0);
            self.log_total = if self.sweep.in_logs {
                softmax(simd, row)
            } else {
                normalise(simd, row);
                0.0
            };
            put_row(simd, row, out, at);
            self.n_frames += 1;
        }
        Ok(())
    }
}
