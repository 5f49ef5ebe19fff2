//! The causal probability of each state, given the frames up to and including its own.

use earmark_numeric::*;

use super::forward::{Observer, Step};
use super::rows::{put_row, scale_into, softmax};
use super::{Chain, Sweep};
use crate::{Error, Result};

#[derive(Debug)]
pub struct Filter<F> {
    sweep: Sweep<F>,
    row: Aligned<F>,
    /// The log of what the last step's weights summed to, with its gain.
    log_total: f64,
    n_frames: usize,
}

impl<F: Real> Filter<F> {
    pub fn new(chain: &Chain<F>) -> Self {
        let row = Aligned::filled(chain.stride, F::ZERO);
        Self { sweep: Sweep::new(&chain.log_start), row, log_total: 0.0, n_frames: 0 }
    }

    /// The log-likelihood of the frames so far, wherever the path ends.
    pub fn log_likelihood(&self) -> f64 {
        self.sweep.log_scale() + self.log_total
    }

    /// Takes rows of scores and fills as many rows of `out`.
    pub fn push(&mut self, chain: &Chain<F>, scores: &[F], out: &mut [F]) -> Result<()> {
        let (n_states, n_frames) = (chain.n_states, scores.len() / chain.n_states);
        let mut writer =
            Writer { row: &mut self.row, log_total: &mut self.log_total, out, n_states };
        if let Some(frame) = self.sweep.run(chain, scores, 0..n_frames, &mut writer) {
            self.n_frames += frame;
            return Err(Error::Impossible { row: self.n_frames });
        }
        self.n_frames += n_frames;
        Ok(())
    }
}

struct Writer<'a, F> {
    row: &'a mut [F],
    log_total: &'a mut f64,
    out: &'a mut [F],
    n_states: usize,
}

impl<F: Real> Observer<F> for Writer<'_, F> {
    #[inline(always)]
    fn observe<S: Simd>(&mut self, simd: S, step: Step<F>) {
        let row = &mut self.row[..step.weighted.len()];
        scale_into(simd, step.weighted, step.gain, row);
        *self.log_total = if step.in_logs { softmax(simd, row) } else { 0.0 };
        put_row(simd, row, self.out, step.frame * self.n_states);
    }
}
