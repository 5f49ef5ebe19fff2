//! A chain with its emissions: whole jobs over many sequences, scored a block at a time.

use std::ops::Range;
use std::sync::Arc;

use earmark_numeric::{Aligned, Real};

use crate::chain::{Lockstep, Smoother, Sweep};
use crate::error::check_values;
use crate::mixtures::{Accumulator, BLOCK, Scorer};
use crate::{Chain, Commitment, Decoder, Error, Filter, Mixtures, Moments, Pulse, Result, Visits};

/// Short sequences are smoothed in batches of about this many frames, which fill their tiles.
const BATCH: usize = 4 * BLOCK;
/// Stretches in lockstep must be long beside their warm-up.
const LOCKSTEP_BATCH: usize = 64 * BLOCK;
/// The most shares to keep between scoring a batch and accumulating it. Others are computed twice.
const KEPT_SHARES: usize = 1 << 22;

/// Its input is frames or, if it has no mixtures, the scores themselves. Several sequences come end
/// to end, with their `lengths`, none of which is zero.
#[derive(Debug)]
pub struct Model<F> {
    pub chain: Chain<F>,
    /// The mixtures, and the one that each state emits from.
    pub emissions: Option<(Arc<Mixtures<F>>, Vec<u32>)>,
}

#[derive(Debug)]
pub struct Statistics {
    pub log_likelihoods: Vec<f64>,
    pub visits: Visits,
    pub moments: Option<Moments>,
}

impl<F: Real> Model<F> {
    /// The number of columns of the input.
    pub fn width(&self) -> usize {
        self.emissions.as_ref().map_or(self.chain.n_states, |(bank, _)| bank.n_features())
    }

    /// Refuses input that holds NaN or infinity. A score may be minus infinity.
    fn check(&self, input: &[F], first_row: usize) -> Result<()> {
        let lowest = if self.emissions.is_some() { -F::MAX } else { F::NEG_INFINITY };
        check_values(input, self.width(), first_row, lowest)
    }

    /// Hands on the scores of `input` in pieces that cross no sequence's end, each with the row at
    /// which its sequence starts and whether it ends there.
    fn score(
        &self,
        input: &[F],
        lengths: &[usize],
        pulse: Pulse,
        mut take: impl FnMut(&[F], usize, bool) -> Result<()>,
    ) -> Result<()> {
        let (n_states, n_frames) = (self.chain.n_states, input.len() / self.width());
        let mut scoring = self.emissions.as_ref().map(|(bank, ties)| {
            (bank, ties, Scorer::new(bank, n_frames), vec![F::ZERO; n_frames.min(BLOCK) * n_states])
        });
        let (mut sequence, mut start) = (0, 0);
        for rows in blocks(0..n_frames) {
            pulse()?;
            let scores = if let Some((bank, ties, scorer, buffer)) = &mut scoring {
                let scores = &mut buffer[..rows.len() * n_states];
                scorer.score(bank, ties, input, rows.start, scores, None)?;
                scores
            } else {
                let scores = &input[rows.start * n_states..rows.end * n_states];
                self.check(scores, rows.start)?;
                scores
            };
            while start < rows.end {
                let end = start + lengths[sequence];
                let piece = start.max(rows.start) - rows.start..end.min(rows.end) - rows.start;
                take(
                    &scores[piece.start * n_states..piece.end * n_states],
                    start,
                    end <= rows.end,
                )?;
                if end > rows.end {
                    break;
                }
                (sequence, start) = (sequence + 1, end);
            }
        }
        Ok(())
    }

    /// The log-likelihood of each sequence, which is minus infinity if no path can emit it.
    pub fn forward(&self, input: &[F], lengths: &[usize], pulse: Pulse) -> Result<Vec<f64>> {
        if self.emissions.is_none()
            && let Some(mut lockstep) = Lockstep::new(&self.chain, input, lengths)
        {
            self.check(input, 0)?;
            if let Some(totals) = lockstep.forward(pulse)? {
                return Ok(totals);
            }
        }
        let (mut sweep, mut totals) =
            (Sweep::new(&self.chain.log_start), Vec::with_capacity(lengths.len()));
        self.score(input, lengths, pulse, |scores, _, ends| {
            if let Some(total) = sweep.push(&self.chain, scores, ends) {
                totals.push(total);
                sweep.restart(&self.chain.log_start);
            }
            Ok(())
        })?;
        Ok(totals)
    }

    /// The log joint probability of each sequence's best path, and those paths end to end.
    pub fn viterbi(
        &self,
        input: &[F],
        lengths: &[usize],
        pulse: Pulse,
    ) -> Result<(Vec<f64>, Vec<i64>)> {
        let (mut decoder, mut totals) =
            (Decoder::new(&self.chain, Commitment::default()), Vec::new());
        decoder.decided.reserve_exact(input.len() / self.width());
        self.score(input, lengths, pulse, |scores, start, ends| {
            let renumber = |error| match error {
                Error::Impossible { row } => Error::Impossible { row: start + row },
                Error::CannotEnd { row } => Error::CannotEnd { row: start + row },
                other => other,
            };
            decoder.push(&self.chain, scores).map_err(renumber)?;
            if ends {
                totals.push(decoder.finish(&self.chain).map_err(renumber)?);
            }
            Ok(())
        })?;
        Ok((totals, decoder.decided))
    }

    /// Feeds a stream's decoder, and commits what it can. Input that is refused is not taken at all.
    pub fn decode_more(&self, decoder: &mut Decoder<F>, input: &[F], pulse: Pulse) -> Result<()> {
        self.check(input, 0)?;
        self.score(input, &[usize::MAX], pulse, |scores, _, _| decoder.push(&self.chain, scores))?;
        decoder.fuse(&self.chain)
    }

    /// Feeds a stream's filter, and fills `out[frame][state]`.
    pub fn filter_more(
        &self,
        filter: &mut Filter<F>,
        input: &[F],
        mut out: &mut [F],
        pulse: Pulse,
    ) -> Result<()> {
        self.check(input, 0)?;
        self.score(input, &[usize::MAX], pulse, |scores, _, _| {
            let rows = out.split_off_mut(..scores.len()).expect("a row of output for each frame");
            filter.push(&self.chain, scores, rows)
        })
    }

    /// Forward-backward. Fills `posteriors[frame][state]` if given. If `accumulates`, it also counts
    /// the arcs and takes the moments of the frames.
    pub fn smooth(
        &self,
        input: &[F],
        lengths: &[usize],
        mut posteriors: Option<&mut [F]>,
        accumulates: bool,
        pulse: Pulse,
    ) -> Result<Statistics> {
        let n_states = self.chain.n_states;
        let mut smoother = Smoother::new(&self.chain, accumulates);
        let mut emitter = self
            .emissions
            .as_ref()
            .map(|(bank, ties)| Emitter::new(bank, ties, input, accumulates));
        let (mut log_likelihoods, mut scratch) = (Vec::with_capacity(lengths.len()), Vec::new());
        for (rows, lengths) in
            batches(lengths, if self.chain.suits_lockstep() { LOCKSTEP_BATCH } else { BATCH })
        {
            let cells = rows.start * n_states..rows.end * n_states;
            let scores = match &mut emitter {
                Some(emitter) => emitter.score(rows.clone(), pulse)?,
                None => {
                    self.check(&input[cells.clone()], rows.start).map(|()| &input[cells.clone()])?
                }
            };
            let out = match &mut posteriors {
                Some(all) => &mut all[cells],
                None => at_least(&mut scratch, cells.len()),
            };
            log_likelihoods.extend(smoother.smooth(scores, lengths, out, rows.start, pulse)?);
            if let Some(emitter) = &mut emitter {
                emitter.accumulate(rows, out, pulse)?;
            }
        }
        let moments = emitter.and_then(|emitter| emitter.sums).map(Accumulator::finish);
        Ok(Statistics { log_likelihoods, visits: smoother.finish(), moments })
    }
}

/// The emissions' side of forward-backward, a batch at a time.
struct Emitter<'a, F> {
    bank: &'a Mixtures<F>,
    ties: &'a [u32],
    frames: &'a [F],
    scorer: Scorer<F>,
    scores: Vec<F>,
    /// The shares of the batch's first blocks, and room for those of any later one.
    kept: Vec<Aligned<F>>,
    spare: Option<Aligned<F>>,
    /// The states that emit from each mixture.
    users: Vec<Vec<usize>>,
    sums: Option<Accumulator<'a, F>>,
}

impl<'a, F: Real> Emitter<'a, F> {
    fn new(bank: &'a Mixtures<F>, ties: &'a [u32], frames: &'a [F], accumulates: bool) -> Self {
        let mut users = vec![Vec::new(); bank.n_states()];
        ties.iter().enumerate().for_each(|(state, &mixture)| users[mixture as usize].push(state));
        let scorer = Scorer::new(bank, frames.len() / bank.n_features());
        let sums = accumulates.then(|| Accumulator::new(bank));
        Self {
            bank,
            ties,
            frames,
            scorer,
            scores: Vec::new(),
            kept: Vec::new(),
            spare: None,
            users,
            sums,
        }
    }

    fn score(&mut self, rows: Range<usize>, pulse: Pulse) -> Result<&[F]> {
        let (n_states, n_shares) = (self.ties.len(), self.bank.n_shares());
        let n_kept = rows.len().div_ceil(BLOCK).min(KEPT_SHARES / n_shares);
        if self.sums.is_some() && self.kept.len() < n_kept {
            self.kept.resize_with(n_kept, || Aligned::filled(n_shares, F::ZERO));
        }
        let scores = at_least(&mut self.scores, rows.len() * n_states);
        for (index, out) in scores.chunks_mut(BLOCK * n_states).enumerate() {
            pulse()?;
            let shares = self.kept.get_mut(index).map(|shares| &mut shares[..]);
            self.scorer.score(
                self.bank,
                self.ties,
                self.frames,
                rows.start + index * BLOCK,
                out,
                shares,
            )?;
        }
        Ok(scores)
    }

    fn accumulate(&mut self, rows: Range<usize>, posteriors: &[F], pulse: Pulse) -> Result<()> {
        let Some(sums) = &mut self.sums else { return Ok(()) };
        let (n_states, block) = (self.ties.len(), &mut self.scorer.block);
        for (index, (rows, weights)) in
            blocks(rows).zip(posteriors.chunks(BLOCK * n_states)).enumerate()
        {
            pulse()?;
            block.fill(self.bank, self.frames, rows);
            for (mixture, users) in self.users.iter().enumerate() {
                if !sums.occupy(weights, n_states, users) {
                    continue;
                }
                let shares = self.kept.get(index).unwrap_or_else(|| {
                    let spare = self
                        .spare
                        .get_or_insert_with(|| Aligned::filled(self.bank.n_shares(), F::ZERO));
                    sums.score(mixture, block, spare);
                    spare
                });
                sums.add(mixture, block, shares);
            }
        }
        Ok(())
    }
}

fn blocks(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(BLOCK).map(move |first| first..rows.end.min(first + BLOCK))
}

/// Groups whole sequences until they have `size` frames, and gives each group's rows and lengths.
fn batches(mut lengths: &[usize], size: usize) -> impl Iterator<Item = (Range<usize>, &[usize])> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let first = end;
        let last = lengths.iter().position(|length| {
            end += length;
            end - first >= size
        });
        let batch = lengths.split_off(..last.map_or(lengths.len(), |last| last + 1))?;
        (!batch.is_empty()).then_some((first..end, batch))
    })
}

fn at_least<F: Real>(buffer: &mut Vec<F>, len: usize) -> &mut [F] {
    buffer.resize(buffer.len().max(len), F::ZERO);
    &mut buffer[..len]
}
