//! Forward-backward: each state's probability at each frame, given the whole sequence.
//!
//! The forward pass leaves its priors in the output, and the backward pass overwrites them. Beyond
//! the output, memory is one flag a frame.

use earmark_numeric::*;

use super::arc_counts::ArcCounts;
use super::forward::{normalise, put_row, softmax};
use super::{Chain, Scores, Sweep};
use crate::{Error, Pulse, Result};

const RUN: usize = 128;

/// How often paths are expected to start in each state, take each arc, and end in each state.
#[derive(Debug)]
pub struct Visits {
    pub starts: Vec<f64>,
    pub arcs: Vec<f64>,
    pub ends: Vec<f64>,
}

pub struct Smoother<'a, F> {
    chain: &'a Chain<F>,
    sweep: Sweep<F>,
    /// For each frame, whether its prior is in logs.
    in_logs: Vec<bool>,
    /// The posteriors of a run of frames, `[frame][stride]`.
    run: Aligned<F>,
    starts: Vec<f64>,
    arcs: Option<ArcCounts<'a, F>>,
    ends: Vec<f64>,
}

impl<'a, F: Real> Smoother<'a, F> {
    pub fn new(chain: &'a Chain<F>, counts_arcs: bool) -> Self {
        Self {
            chain,
            sweep: Sweep::new(&chain.log_start),
            in_logs: Vec::new(),
            run: Aligned::filled(RUN * chain.stride, F::ZERO),
            starts: vec![0.0; chain.n_states],
            arcs: counts_arcs.then(|| ArcCounts::new(chain)),
            ends: vec![0.0; chain.n_states],
        }
    }

    /// Fills `out` for one sequence of one frame or more, and gives its log-likelihood.
    /// Errors number its rows from `first_row`.
    pub fn smooth(
        &mut self,
        scores: &[F],
        out: &mut [F],
        first_row: usize,
        pulse: Pulse,
    ) -> Result<f64> {
        let log_likelihood =
            dispatch!(self.chain.level, simd => self.forward(simd, scores, out, first_row, pulse))?;
        dispatch!(self.chain.level, simd => self.backward(simd, scores, out, pulse))?;
        let last = out.len() - self.chain.n_states;
        for (sums, row) in [(&mut self.starts, &out[..]), (&mut self.ends, &out[last..])] {
            sums.iter_mut().zip(row).for_each(|(sum, probability)| *sum += probability.wide());
        }
        Ok(log_likelihood)
    }

    /// The visits of all the sequences so far. Arcs are left out unless they were counted.
    pub fn finish(self) -> Visits {
        Visits {
            starts: self.starts,
            arcs: self.arcs.map(ArcCounts::finish).unwrap_or_default(),
            ends: self.ends,
        }
    }

    #[simd]
    fn forward<S: Simd>(
        &mut self,
        simd: S,
        all: &[F],
        out: &mut [F],
        first_row: usize,
        pulse: Pulse,
    ) -> Result<f64> {
        let (chain, n_states) = (self.chain, self.chain.n_states);
        let n_frames = all.len() / n_states;
        self.sweep.restart(&chain.log_start);
        self.in_logs.clear();
        for frame in 0..n_frames {
            let (scores, row) = (Scores { all, at: frame * n_states, n_states }, first_row + frame);
            put_row(simd, &self.sweep.prior, out, scores.at);
            self.in_logs.push(self.sweep.in_logs);
            if frame + 1 == n_frames {
                return match self.sweep.close(simd, scores, &chain.log_exit) {
                    total if total > f64::NEG_INFINITY => Ok(total),
                    _ if self.sweep.is_alive() => Err(Error::CannotEnd { row }),
                    _ => Err(Error::Impossible { row }),
                };
            }
            if !self.sweep.step(simd, &chain.ahead, scores, false) {
                return Err(Error::Impossible { row });
            }
            if frame % (2 * RUN) == RUN {
                pulse()?;
            }
        }
        Ok(0.0)
    }

    #[simd]
    fn backward<S: Simd>(&mut self, simd: S, all: &[F], out: &mut [F], pulse: Pulse) -> Result<()> {
        let (n_states, stride, behind) =
            (self.chain.n_states, self.chain.stride, self.chain.behind());
        let n_frames = self.in_logs.len();
        self.sweep.restart(&self.chain.log_exit);
        for (index, out) in out.chunks_mut(RUN * n_states).enumerate().rev() {
            pulse()?;
            let run = &mut self.run[..out.len() / n_states * stride];
            for (t, row) in run.chunks_exact_mut(stride).enumerate().rev() {
                let frame = index * RUN + t;
                let prior_in_logs = self.in_logs[frame];
                // A prior in logs may favour a state that a scaled step would drop.
                self.sweep.step(
                    simd,
                    behind,
                    Scores { all, at: frame * n_states, n_states },
                    prior_in_logs,
                );
                let priors = Scores { all: out, at: t * n_states, n_states };
                combine(simd, priors, prior_in_logs, &self.sweep, row);
                if let Some(arcs) = &mut self.arcs {
                    if frame + 1 < n_frames {
                        arcs.leave(simd, row);
                    }
                    if frame > 0 {
                        arcs.arrive(simd, &self.sweep);
                    }
                }
            }
            for (t, row) in run.chunks_exact(stride).enumerate() {
                put_row(simd, row, out, t * n_states);
            }
        }
        Ok(())
    }
}

/// Fills `row` with the forward prior times the backward weight, normalised.
#[inline(always)]
fn combine<S: Simd, F: Real>(
    simd: S,
    priors: Scores<F>,
    prior_in_logs: bool,
    backward: &Sweep<F>,
    row: &mut [F],
) {
    let weights = backward.weighted.states();
    for at in (0..row.len()).step_by(lanes::<F, S>()) {
        let (prior, weight) = (priors.load_or(simd, at, F::ZERO), load(simd, weights, at));
        let product = match (prior_in_logs, backward.in_logs) {
            (_, false) => prior * weight,
            (false, true) => ln::<S, F>(simd, prior) + weight,
            (true, true) => prior + weight,
        };
        store::<S, F>(product, row, at);
    }
    if backward.in_logs {
        softmax(simd, row);
    } else {
        normalise(simd, row);
    }
}
