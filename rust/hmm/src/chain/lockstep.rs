//! Forward-backward for a few states that all lead to one another, on many stretches at once.
//!
//! With few states a step cannot fill a vector, and mostly waits for the step before. But such a
//! chain forgets: after some tens of frames its probabilities no longer depend on where they began.
//! So the frames are cut into stretches, one a lane, and each warms up on its neighbour's frames.
//! The result stands only if every stretch then begins where its neighbour ends, to rounding.
//! Otherwise nothing is given, and the caller sweeps a frame at a time.

use std::iter::zip;
use std::ops::Range;

use earmark_numeric::*;

use super::forward::scaled_likelihood;
use super::links::reliable;
use super::{Chain, swamps};
use crate::{Pulse, Result};

const WIDTH: usize = 16;
const MOST_STATES: usize = 8;
const SHORTEST_STRETCH: usize = 128;
/// Frames of each stretch are loaded this many at a time.
const CHUNK: isize = 32;

/// A value for each stretch.
type Lanes<F> = [F; WIDTH];

#[inline(always)]
fn map<F: Real>(a: Lanes<F>, b: Lanes<F>, f: impl Fn(F, F) -> F) -> Lanes<F> {
    let mut out = a;
    for lane in 0..WIDTH {
        out[lane] = f(a[lane], b[lane]);
    }
    out
}

#[inline(always)]
fn add_product<F: Real>(sum: Lanes<F>, a: Lanes<F>, b: Lanes<F>) -> Lanes<F> {
    map(sum, map(a, b, |a, b| a * b), |sum, product| sum + product)
}

impl<F: Real> Chain<F> {
    /// Whether every state's prior is always reliable, and there are few enough to gain by lanes.
    pub(crate) fn suits_lockstep(&self) -> bool {
        let dense = self.n_states <= MOST_STATES && self.arcs.len() == self.n_states.pow(2);
        dense && self.arcs.iter().all(|arc| arc.probability >= reliable::<F>())
    }
}

pub struct Lockstep<'a, F> {
    chain: &'a Chain<F>,
    scores: &'a [F],
    /// The row at which each sequence starts, and the number of rows.
    edges: Vec<isize>,
    /// The frames in a stretch and in a warm-up: whole numbers of chunks.
    length: isize,
    warm_up: isize,
    /// The transitions `[destination][source]`, and then `[source][destination]`.
    matrices: [Vec<F>; 2],
    /// The chunk's likelihoods over their peaks, `[frame][state]`, with starts and exits in them.
    likelihoods: Vec<Lanes<F>>,
    peaks: Vec<Lanes<F>>,
    /// One where a frame of the chunk, or the next, goes on from the frame before, and else zero.
    joined: Vec<Lanes<F>>,
    /// The priors at the start of each chunk, and at the end, `[chunk][state]`.
    checkpoints: Vec<Lanes<F>>,
    /// Whether a frame's scores were too large to carry a start or an exit.
    swamped: bool,
}

impl<'a, F: Real> Lockstep<'a, F> {
    pub fn new(chain: &'a Chain<F>, scores: &'a [F], lengths: &[usize]) -> Option<Self> {
        let (n, length) = (chain.n_states, (scores.len() / chain.n_states).div_ceil(WIDTH));
        if length < SHORTEST_STRETCH || !chain.suits_lockstep() {
            return None;
        }
        let mut edges = vec![0];
        lengths.iter().for_each(|&length| edges.push(edges[edges.len() - 1] + length as isize));
        let whole_chunks = |n_frames: usize| n_frames.next_multiple_of(CHUNK as usize) as isize;
        let matrix = |arc: fn(usize, usize) -> usize| {
            (0..n * n).map(|at| F::of(chain.arcs[arc(at, n)].probability)).collect()
        };
        let rows = |n_rows: usize| vec![[F::ZERO; WIDTH]; n_rows];
        Some(Self {
            chain,
            scores,
            edges,
            length: whole_chunks(length),
            warm_up: whole_chunks((length / 8).clamp(64, 2048)),
            matrices: [matrix(|at, n| at % n * n + at / n), matrix(|at, _| at)],
            likelihoods: rows(CHUNK as usize * n),
            peaks: rows(CHUNK as usize),
            joined: rows(CHUNK as usize + 1),
            checkpoints: Vec::new(),
            swamped: false,
        })
    }

    /// The log-likelihood of each sequence.
    pub fn forward(&mut self, pulse: Pulse) -> Result<Option<Vec<f64>>> {
        dispatch!(self.chain.level, simd => self.forward_on(simd, pulse))
    }

    /// After [`Self::forward`], fills `out[frame][state]`, and gives the arcs' counts if it `counts`.
    pub fn backward(
        &mut self,
        out: &mut [F],
        counts: bool,
        pulse: Pulse,
    ) -> Result<Option<Vec<f64>>> {
        dispatch!(self.chain.level, simd => self.backward_on(simd, out, counts, pulse))
    }

    #[simd]
    fn forward_on<S: Simd>(&mut self, simd: S, pulse: Pulse) -> Result<Option<Vec<f64>>> {
        let n = self.chain.n_states;
        let (mut prior, mut weights) = (vec![[F::ONE; WIDTH]; n], vec![[F::ONE; WIDTH]; n]);
        let mut totals = vec![0.0; self.edges.len() - 1];
        for first in (-self.warm_up..self.length).step_by(CHUNK as usize) {
            pulse()?;
            self.load(simd, first);
            self.checkpoints.extend_from_slice(if first >= 0 { &prior } else { &[] });
            for (t, likelihoods) in self.likelihoods.chunks_exact(n).enumerate() {
                let mut total = step(
                    &self.matrices[0],
                    likelihoods,
                    self.joined[t + 1],
                    &mut prior,
                    &mut weights,
                );
                for at in (0..WIDTH).step_by(lanes::<F, S>()) {
                    store::<S, F>(ln::<S, F>(simd, load(simd, &total, at)), &mut total, at);
                }
                self.peaks[t] = map(self.peaks[t], total, |peak, log| peak + log);
            }
            for lane in (0..WIDTH).filter(|_| first >= 0) {
                let (origin, rows) = self.rows(lane, first);
                for sequence in self.sequences(&rows) {
                    let own = rows.start.max(self.edges[sequence])
                        ..rows.end.min(self.edges[sequence + 1]);
                    totals[sequence] += own
                        .map(|row| self.peaks[(row - origin) as usize][lane].wide())
                        .sum::<f64>();
                }
            }
        }
        let sound =
            meet(&prior, &self.checkpoints[..n]) && totals.iter().all(|total| total.is_finite());
        Ok((sound && !self.swamped).then_some(totals))
    }

    #[simd]
    fn backward_on<S: Simd>(
        &mut self,
        simd: S,
        out: &mut [F],
        counts: bool,
        pulse: Pulse,
    ) -> Result<Option<Vec<f64>>> {
        let n = self.chain.n_states;
        let rows = |n_rows: usize| vec![[F::ONE; WIDTH]; n_rows];
        let (mut prior, mut beta, mut weights, mut warmed) =
            (rows(n), rows(n), rows(n), Vec::new());
        // The forward pass's weights, which become the posteriors.
        let mut filtered = rows(CHUNK as usize * n);
        let (mut uses, mut arcs) = (rows(if counts { n * n } else { 0 }), vec![0.0; n * n]);
        for first in (0..(self.length + self.warm_up) / CHUNK).rev().map(|chunk| chunk * CHUNK) {
            pulse()?;
            self.load(simd, first);
            let own = first < self.length;
            if own {
                prior.copy_from_slice(&self.checkpoints[(first / CHUNK) as usize * n..][..n]);
                for (t, (likelihoods, weights)) in
                    zip(self.likelihoods.chunks_exact(n), filtered.chunks_exact_mut(n)).enumerate()
                {
                    step(&self.matrices[0], likelihoods, self.joined[t + 1], &mut prior, weights);
                }
                uses.fill([F::ZERO; WIDTH]);
            }
            for (t, (likelihoods, row)) in
                zip(self.likelihoods.chunks_exact(n), filtered.chunks_exact_mut(n))
                    .enumerate()
                    .rev()
            {
                if own {
                    combine(row, &beta, &weights, self.joined[t + 1], &mut uses);
                }
                step(&self.matrices[1], likelihoods, self.joined[t], &mut beta, &mut weights);
            }
            if first == self.length {
                warmed.clone_from(&beta);
            }
            for lane in (0..WIDTH).filter(|_| own) {
                let rows = self.rows(lane, first).1;
                let out = &mut out[rows.start as usize * n..rows.end as usize * n];
                zip(out, &filtered).for_each(|(out, lanes)| *out = lanes[lane]);
            }
            for (count, lanes) in zip(&mut arcs, &uses).filter(|_| own) {
                *count += lanes.iter().map(|uses| uses.wide()).sum::<f64>();
            }
        }
        zip(&mut arcs, &self.chain.arcs).for_each(|(count, arc)| *count *= arc.probability);
        Ok(meet(&warmed, &beta).then_some(arcs))
    }

    /// The row of a stretch's frame `first`, and those rows of that chunk which exist.
    fn rows(&self, lane: usize, first: isize) -> (isize, Range<isize>) {
        let (origin, n_rows) =
            (lane as isize * self.length + first, self.edges[self.edges.len() - 1]);
        (origin, origin.clamp(0, n_rows)..(origin + CHUNK).clamp(0, n_rows))
    }

    /// The sequences that have any of `rows`.
    fn sequences(&self, rows: &Range<isize>) -> Range<usize> {
        let first = self.edges.partition_point(|&edge| edge <= rows.start) - 1;
        first..first + self.edges[first..].iter().take_while(|&&edge| edge < rows.end).count()
    }

    /// Loads the chunk from frame `first` of each stretch. A row that does not exist is taken as a
    /// sequence of its own.
    #[inline(always)]
    fn load<S: Simd>(&mut self, simd: S, first: isize) {
        let (chain, n) = (self.chain, self.chain.n_states);
        self.joined.fill([F::ONE; WIDTH]);
        for lane in 0..WIDTH {
            let (origin, rows) = self.rows(lane, first);
            let frame = |row: isize| (row - origin).clamp(0, CHUNK) as usize;
            let present = frame(rows.start)..frame(rows.end);
            for t in (0..present.start).chain(present.end..CHUNK as usize) {
                (self.joined[t][lane], self.joined[t + 1][lane]) = (F::ZERO, F::ZERO);
                self.likelihoods[t * n..][..n].iter_mut().for_each(|lanes| lanes[lane] = F::ZERO);
            }
            let scores = &self.scores[rows.start as usize * n..rows.end as usize * n];
            zip(&mut self.likelihoods[present.start * n..], scores)
                .for_each(|(lanes, &score)| lanes[lane] = score);
            for sequence in self.sequences(&rows) {
                let (start, end) = (self.edges[sequence], self.edges[sequence + 1]);
                for (edge, row, logs) in
                    [(start, start, &chain.log_start), (end, end - 1, &chain.log_exit)]
                {
                    if rows.contains(&row) {
                        self.joined[frame(edge)][lane] = F::ZERO;
                        let mut peak = F::NEG_INFINITY;
                        for (lanes, &log) in
                            zip(&mut self.likelihoods[frame(row) * n..], &logs[..n])
                        {
                            lanes[lane] += log;
                            peak = if lanes[lane] > peak { lanes[lane] } else { peak };
                        }
                        self.swamped |= swamps(peak);
                    }
                }
            }
        }
        for (row, peaks) in zip(self.likelihoods.chunks_exact_mut(n), &mut self.peaks) {
            *peaks = row.iter().fold(
                row[0],
                #[inline(always)]
                |peaks, &scores| map(peaks, scores, |a, b| if a > b { a } else { b }),
            );
            for scores in row {
                for at in (0..WIDTH).step_by(lanes::<F, S>()) {
                    store::<S, F>(
                        scaled_likelihood::<S, F>(
                            simd,
                            load(simd, scores, at) - load(simd, peaks, at),
                        ),
                        scores,
                        at,
                    );
                }
            }
        }
    }
}

/// Sets `weights` to prior times likelihood, normalised, and moves `prior` on: to all ones where
/// the next frame is not `joined` to this one. Gives what the weights had summed to.
#[inline(always)]
fn step<F: Real>(
    matrix: &[F],
    likelihoods: &[Lanes<F>],
    joined: Lanes<F>,
    prior: &mut [Lanes<F>],
    weights: &mut [Lanes<F>],
) -> Lanes<F> {
    let mut total = [F::ZERO; WIDTH];
    for (&prior, &likelihood) in zip(&*prior, likelihoods) {
        total = add_product(total, prior, likelihood);
    }
    let gain = map([F::ONE; WIDTH], total, |one, total| one / total);
    for (weight, (&prior, &likelihood)) in zip(&mut *weights, zip(&*prior, likelihoods)) {
        *weight = map(map(prior, likelihood, |a, b| a * b), gain, |a, b| a * b);
    }
    for (prior, arcs) in zip(prior, matrix.chunks_exact(weights.len())) {
        let mut sum = [F::ZERO; WIDTH];
        for (&weight, &arc) in zip(&*weights, arcs) {
            sum = add_product(sum, weight, [arc; WIDTH]);
        }
        *prior = map(sum, joined, |sum, joined| if joined > F::ZERO { sum } else { F::ONE });
    }
    total
}

/// Turns a frame's forward weights into its posteriors. Adds to `uses`, if it has room, the
/// posterior of each arc to the next frame, whose backward weights are `after`, over its probability.
#[inline(always)]
fn combine<F: Real>(
    row: &mut [Lanes<F>],
    beta: &[Lanes<F>],
    after: &[Lanes<F>],
    joined: Lanes<F>,
    uses: &mut [Lanes<F>],
) {
    let mut total = [F::ZERO; WIDTH];
    for (&weight, &beta) in zip(&*row, beta) {
        total = add_product(total, weight, beta);
    }
    let gain = map([F::ONE; WIDTH], total, |one, total| one / total);
    let leaving = map(gain, joined, |a, b| a * b);
    for (&weight, uses) in zip(&*row, uses.chunks_exact_mut(after.len())) {
        let weight = map(weight, leaving, |a, b| a * b);
        for (uses, &arriving) in zip(uses, after) {
            *uses = add_product(*uses, weight, arriving);
        }
    }
    for (weight, &beta) in zip(row, beta) {
        *weight = map(map(*weight, beta, |a, b| a * b), gain, |a, b| a * b);
    }
}

/// Whether each stretch's row at its end is the next one's at its start, to rounding.
fn meet<F: Real>(ends: &[Lanes<F>], starts: &[Lanes<F>]) -> bool {
    let close = |(a, b): (&F, &F)| (a.wide() / b.wide() - 1.0).abs() < 32.0 * F::EPSILON;
    zip(ends, starts).all(|(end, start)| zip(end, &start[1..]).all(close))
}
