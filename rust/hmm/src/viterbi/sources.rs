//! Where the best path into a state comes from. Of equals, the lowest source wins.

use earmark_numeric::*;

use crate::Arc;

/// A state's incoming arcs, in whichever form is quicker to search.
#[derive(Debug)]
enum Incoming<F> {
    /// Sources in order, with their log weights.
    Few(Vec<(u32, F)>),
    /// A log weight for every source.
    Many(Vec<F>),
}

#[derive(Debug)]
pub struct Sources<F>(Vec<Incoming<F>>);

impl<F: Real> Sources<F> {
    /// Takes arcs ordered by source.
    pub fn new(n_states: usize, lanes: usize, arcs: &[Arc]) -> Self {
        let mut lists = vec![Vec::new(); n_states];
        for arc in arcs {
            lists[arc.destination as usize].push((arc.source, F::of(arc.probability.ln())));
        }
        let stride = n_states.next_multiple_of(lanes);
        let arrange = |list: Vec<(u32, F)>| {
            if list.len() <= stride / lanes + 1 {
                return Incoming::Few(list);
            }
            let mut weights = vec![F::NEG_INFINITY; stride];
            list.into_iter().for_each(|(source, weight)| weights[source as usize] = weight);
            Incoming::Many(weights)
        };
        Self(lists.into_iter().map(arrange).collect())
    }

    /// Takes the scores of the frame before one at which `state` is possible.
    #[inline(always)]
    pub fn best<S: Simd>(&self, simd: S, before: &[F], state: u32) -> u32 {
        let weights = match &self.0[state as usize] {
            Incoming::Many(weights) => &weights[..before.len()],
            Incoming::Few(arcs) => {
                let scores = arcs.iter().map(|&(source, weight)| before[source as usize] + weight);
                return arcs[best_of(scores).0 as usize].0;
            }
        };
        let mut peaks = load(simd, before, 0) + load(simd, weights, 0);
        for at in (lanes::<F, S>()..before.len()).step_by(lanes::<F, S>()) {
            peaks = peaks.max(load(simd, before, at) + load(simd, weights, at));
        }
        let peak = peaks.reduce_max();
        if before.len() == lanes::<F, S>() {
            return peaks.simd_eq(peak).to_bitmask().trailing_zeros();
        }
        // Gathering 64 comparisons before looking at any leaves no branch to mispredict.
        for first in (0..before.len()).step_by(64) {
            let mut marks = 0;
            for at in (first..before.len().min(first + 64)).step_by(lanes::<F, S>()) {
                let score = load(simd, before, at) + load(simd, weights, at);
                marks |= score.simd_eq(peak).to_bitmask() << (at - first);
            }
            if marks != 0 {
                return first as u32 + marks.trailing_zeros();
            }
        }
        unreachable!("one of the scores is their maximum")
    }
}

/// The place and value of the first maximum.
#[inline(always)]
pub fn best_of<F: Real>(scores: impl Iterator<Item = F>) -> (u32, F) {
    (0..)
        .zip(scores)
        .fold((0, F::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best })
}
