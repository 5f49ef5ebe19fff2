//! The scores of the frames that wait to be committed.
//!
//! No back pointers are kept. Finding a state's best source again, for the few states that are
//! asked about, is cheaper than tracking it for all of them.

use earmark_numeric::Real;

use crate::{Arc, Chain};

#[derive(Debug)]
pub struct Trellis<F> {
    stride: usize,
    /// `[frame][stride]`. The waiting frames are `first..end`, and the rest is room.
    scores: Vec<F>,
    first: usize,
    end: usize,
}

impl<F: Real> Trellis<F> {
    pub fn new(stride: usize) -> Self {
        Self { stride, scores: Vec::new(), first: 0, end: 0 }
    }

    pub fn len(&self) -> usize {
        self.end - self.first
    }

    #[inline(always)]
    pub fn row(&self, frame: usize) -> &[F] {
        &self.scores[(self.first + frame) * self.stride..][..self.stride]
    }

    pub fn last_mut(&mut self) -> &mut [F] {
        &mut self.scores[(self.end - 1) * self.stride..][..self.stride]
    }

    /// Adds `n_frames` rows, and gives them to be filled.
    pub fn grow(&mut self, n_frames: usize) -> &mut [F] {
        if self.first > self.len() {
            self.scores.copy_within(self.first * self.stride..self.end * self.stride, 0);
            (self.first, self.end) = (0, self.len());
        }
        let new = self.end * self.stride..(self.end + n_frames) * self.stride;
        self.end += n_frames;
        self.scores.resize(self.scores.len().max(new.end), F::ZERO);
        &mut self.scores[new]
    }

    pub fn truncate(&mut self, n_frames: usize) {
        self.end = self.first + n_frames;
    }

    pub fn drop_oldest(&mut self, n_frames: usize) {
        self.first += n_frames;
    }

    /// Fills `path`, for the oldest frames, with the best one that ends in `state`.
    pub fn backtrack(&self, chain: &Chain<F>, mut state: u32, path: &mut [i64]) {
        let sources = chain.sources();
        for (frame, slot) in path.iter_mut().enumerate().rev() {
            *slot = i64::from(state);
            if frame > 0 {
                state = sources.best(self.row(frame - 1), state);
            }
        }
    }
}

/// The place and value of the first maximum.
#[inline(always)]
pub fn best_of<F: Real>(scores: impl Iterator<Item = F>) -> (u32, F) {
    (0..)
        .zip(scores)
        .fold((0, F::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best })
}

/// The arcs into each state, in order of their sources.
#[derive(Debug)]
pub struct Sources<F> {
    firsts: Vec<usize>,
    arcs: Vec<(u32, F)>,
}

impl<F: Real> Sources<F> {
    /// Takes arcs ordered by source.
    pub fn new(n_states: usize, arcs: &[Arc]) -> Self {
        let mut firsts = vec![0; n_states + 1];
        arcs.iter().for_each(|arc| firsts[arc.destination as usize] += 1);
        (1..=n_states).for_each(|state| firsts[state] += firsts[state - 1]);
        let mut sorted = vec![(0, F::ZERO); arcs.len()];
        for arc in arcs.iter().rev() {
            let first = &mut firsts[arc.destination as usize];
            *first -= 1;
            sorted[*first] = (arc.source, F::of(arc.probability.ln()));
        }
        Self { firsts, arcs: sorted }
    }

    /// Where the best path into `state` comes from, given the scores of the frame before.
    #[inline(always)]
    pub fn best(&self, before: &[F], state: u32) -> u32 {
        let arcs = &self.arcs[self.firsts[state as usize]..self.firsts[state as usize + 1]];
        arcs[best_of(arcs.iter().map(|&(source, weight)| before[source as usize] + weight)).0
            as usize]
            .0
    }
}
