//! How often each arc is expected to be taken: `Σ_t (γ_t[i] / β_t[i]) a[i][j] w_{t+1}[j]`, where
//! `γ` is the posterior, and the backward step from the weights `w` gave `β`.
//!
//! The two factors are gathered for many frames, so that each arc is one dot product along time.
//! Steps that were taken in logs are gathered apart from the others.

use earmark_numeric::*;

use super::Chain;
use super::forward::Step;
use super::rows::scale_into;

const DEPTH: usize = 128;

/// Both factors, `[frame][stride]`, of up to [`DEPTH`] steps in any order.
struct Steps<F> {
    leaving: Aligned<F>,
    arriving: Aligned<F>,
    len: usize,
}

pub struct ArcCounts<'a, F> {
    chain: &'a Chain<F>,
    /// Scaled steps, then those in logs.
    steps: [Steps<F>; 2],
    /// Whether the step that waits for its posterior is in logs.
    in_logs: bool,
    /// The factors being added, `[state][frame]`.
    columns: [Aligned<F>; 2],
    pub counts: Vec<f64>,
}

/// The spare cache line keeps the states of one frame out of each other's cache sets.
const PITCH: usize = DEPTH + 16;

impl<'a, F: Real> ArcCounts<'a, F> {
    pub fn new(chain: &'a Chain<F>) -> Self {
        let factor = || Aligned::filled(DEPTH * chain.stride, F::ZERO);
        Self {
            chain,
            steps: [(); 2].map(|()| Steps { leaving: factor(), arriving: factor(), len: 0 }),
            columns: [(); 2].map(|()| Aligned::filled(chain.n_states * PITCH, F::ZERO)),
            in_logs: false,
            counts: vec![0.0; chain.arcs.len()],
        }
    }

    /// Notes the backward step just taken.
    #[inline(always)]
    pub fn arrive<S: Simd>(&mut self, simd: S, step: Step<F>) {
        let (steps, stride) = (&mut self.steps[usize::from(step.in_logs)], step.prior.len());
        scale_into(simd, step.prior, F::ONE, &mut steps.leaving[steps.len * stride..]);
        scale_into(simd, step.weighted, step.gain, &mut steps.arriving[steps.len * stride..]);
        self.in_logs = step.in_logs;
    }

    /// Completes that step with the posterior of the frame before it.
    #[inline(always)]
    pub fn leave<S: Simd>(&mut self, simd: S, posterior: &[F]) {
        let (steps, stride) = (&mut self.steps[usize::from(self.in_logs)], posterior.len());
        let row = &mut steps.leaving[steps.len * stride..][..stride];
        for at in (0..stride).step_by(lanes::<F, S>()) {
            let (gamma, beta) = (load(simd, posterior, at), load(simd, row, at));
            let ratio = if self.in_logs {
                ln::<S, F>(simd, gamma) - beta.max(-F::MAX)
            } else {
                gamma / beta
            };
            store::<S, F>(ratio, row, at);
        }
        steps.len += 1;
        if steps.len == DEPTH {
            self.add(simd, self.in_logs);
        }
    }

    pub fn finish(mut self) -> Vec<f64> {
        for in_logs in [false, true] {
            dispatch!(self.chain.level, simd => self.add(simd, in_logs));
        }
        self.counts
    }

    #[simd]
    fn add<S: Simd>(&mut self, simd: S, in_logs: bool) {
        let (steps, lanes) = (&mut self.steps[usize::from(in_logs)], lanes::<F, S>());
        let (nothing, depth) = (
            if in_logs { F::NEG_INFINITY } else { F::ZERO },
            steps.len.next_multiple_of(4 * lanes),
        );
        for (rows, columns) in [&steps.leaving, &steps.arriving].into_iter().zip(&mut self.columns)
        {
            for (state, column) in columns.chunks_exact_mut(PITCH).enumerate() {
                let values = rows.chunks_exact(self.chain.stride).map(|row| row[state]);
                column[..steps.len].iter_mut().zip(values).for_each(|(cell, value)| *cell = value);
                column[steps.len..depth].fill(nothing);
            }
        }
        let ([leaving, arriving], mut counts) = (&self.columns, &mut self.counts[..]);
        for arcs in self.chain.arcs.chunk_by(|a, b| a.source == b.source) {
            let own;
            (own, counts) = counts.split_at_mut(arcs.len());
            let leaving = &leaving[arcs[0].source as usize * PITCH..][..depth];
            if leaving.iter().all(|&ratio| ratio == nothing) {
                continue;
            }
            for (arc, count) in arcs.iter().zip(own) {
                let arriving = &arriving[arc.destination as usize * PITCH..][..depth];
                let log_weight = if in_logs { F::of(arc.probability.ln()) } else { F::ZERO };
                let mut sums = [splat(simd, F::ZERO); 4];
                for at in (0..depth).step_by(4 * lanes) {
                    let (from, to) = (
                        load_many::<S, F, 4>(simd, leaving, at),
                        load_many::<S, F, 4>(simd, arriving, at),
                    );
                    for n in 0..4 {
                        sums[n] = match in_logs {
                            true => {
                                sums[n]
                                    + exp::<S, F>(
                                        simd,
                                        (from[n] + (to[n] + log_weight)).min(F::ZERO),
                                    )
                            }
                            false => from[n].mul_add(to[n], sums[n]),
                        };
                    }
                }
                let sum = ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum().wide();
                *count += if in_logs { sum } else { sum * arc.probability };
            }
        }
        steps.len = 0;
    }
}
