//! The scores of the frames that wait to be committed.
//!
//! No back pointers are kept. Finding a state's best source again, for the few states that are
//! asked about, is cheaper than tracking it for all of them.

use std::array::from_fn;

use earmark_numeric::{Real, Simd, dispatch, simd};

use super::sources::best_of;
use crate::Chain;

const STRETCHES: usize = 4;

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

    /// Fills `path`, for the oldest frames, with the best one that ends in `last`.
    pub fn backtrack(&self, chain: &Chain<F>, last: u32, path: &mut [i64]) {
        if !path.is_empty() {
            dispatch!(chain.level, simd => self.backtrack_on(simd, chain, last, path));
        }
    }

    /// Each step back waits for the one before. So stretches of a long path are first traced side
    /// by side, each from a guess, and the true path is followed only until it meets theirs.
    #[simd]
    fn backtrack_on<S: Simd>(&self, simd: S, chain: &Chain<F>, last: u32, path: &mut [i64]) {
        let (sources, length) =
            (chain.sources(), if path.len() < 32 * STRETCHES { 0 } else { path.len() / STRETCHES });
        if length > 0 {
            let mut states: [u32; STRETCHES] =
                from_fn(|n| best_of(self.row((n + 1) * length - 1).iter().copied()).0);
            for step in (0..length).rev() {
                for (state, frame) in states.iter_mut().zip((step..).step_by(length)) {
                    path[frame] = i64::from(*state);
                    if frame > 0 {
                        *state = sources.best(simd, self.row(frame - 1), *state);
                    }
                }
            }
        }
        let (mut frame, mut state) = (path.len() - 1, last);
        loop {
            if frame < length * STRETCHES && path[frame] == i64::from(state) {
                frame -= frame % length;
                state = path[frame] as u32;
            }
            path[frame] = i64::from(state);
            let Some(before) = frame.checked_sub(1) else { return };
            (frame, state) = (before, sources.best(simd, self.row(before), state));
        }
    }
}
