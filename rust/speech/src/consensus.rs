//! The sentence with the fewest expected word errors, and the probability of each of its words.
//!
//! This is the recursion of Xu, Povey, Mangu and Zhu, "Minimum Bayes risk decoding and system
//! combination based on a recursion for edit distance" (2011). A guess has a slot for each word and
//! an empty one in each gap. All paths are aligned to the slots at once, each slot takes its most
//! probable word, and that is repeated. A round costs steps times slots.

use crate::hypotheses::Step;
use crate::{FILLER, Hypotheses, Word};

const MOST_ROUNDS: usize = 6;
/// Makes a word fill an empty slot, where it gets a vote, rather than slip between two slots.
const INSERTION: f32 = 1.0001;

/// What the paths put in one slot.
#[derive(Clone, Copy)]
struct Vote {
    /// Timed by the step that gave the most.
    word: Word,
    most: f32,
    total: f32,
}

#[derive(Clone, Copy)]
enum Move {
    Fill,
    Insert,
    Skip,
}

impl Hypotheses {
    /// The words and their probabilities, where a path's probability is `exp(scale * score)`.
    pub fn consensus(&self, scale: f32) -> Vec<(Word, f32)> {
        let Some((_, best)) = self.best(1).pop() else { return Vec::new() };
        let (steps, n_nodes) = self.shares(scale);
        let mut guess: Vec<_> = best.into_iter().map(|word| (word, 1.0)).collect();
        for _ in 0..MOST_ROUNDS {
            let slots: Vec<_> =
                guess.iter().flat_map(|(word, _)| [FILLER, word.word]).chain([FILLER]).collect();
            let winner = |votes: Vec<Vote>| {
                let empty = 1.0 - votes.iter().map(|vote| vote.total).sum::<f32>();
                let vote = votes.into_iter().max_by(|a, b| a.total.total_cmp(&b.total))?;
                (vote.total > empty).then_some((vote.word, vote.total.min(1.0)))
            };
            let better: Vec<_> =
                poll(&steps, n_nodes, &slots).into_iter().filter_map(winner).collect();
            let settled = better.iter().map(|w| w.0.word).eq(guess.iter().map(|w| w.0.word));
            guess = better;
            if settled {
                break;
            }
        }
        // Neighbours may have been timed by different paths.
        for at in 1..guess.len() {
            let earliest = guess[at - 1].0.start + 1;
            let word = &mut guess[at].0;
            word.start = word.start.max(earliest);
            word.end = word.end.max(word.start + 1);
            guess[at - 1].0.end = guess[at - 1].0.end.min(guess[at].0.start);
        }
        // Speech that is cut off may end on a word whose only phone has not begun.
        let n_frames = self.word_ends[self.last_node()];
        guess.iter_mut().for_each(|(word, _)| word.end = word.end.min(n_frames));
        guess.retain(|(word, _)| word.start < word.end);
        guess
    }

    /// The steps between nodes numbered without gaps, and how many nodes that makes.
    fn shares(&self, scale: f32) -> (Vec<Share>, usize) {
        let mut forward = vec![f64::NEG_INFINITY; self.last_node() + 1];
        forward[0] = 0.0;
        let through = |forward: &[f64], step: &Step| {
            forward[step.from as usize] + f64::from(scale * step.score)
        };
        for step in &self.steps {
            let (a, b) = (through(&forward, step), forward[step.to as usize]);
            if a.is_finite() {
                forward[step.to as usize] = a.max(b) + (-(a - b).abs()).exp().ln_1p();
            }
        }
        let reached: Vec<_> = (0..forward.len()).filter(|&n| forward[n].is_finite()).collect();
        let number = |node: u32| reached.binary_search(&(node as usize)).ok();
        let share = |step: &Step| {
            let end = self.word_ends[step.to as usize];
            Some(Share {
                from: number(step.from)?,
                to: number(step.to)?,
                word: Word { word: step.word, start: step.start, end },
                share: (through(&forward, step) - forward[step.to as usize]).exp() as f32,
            })
        };
        (self.steps.iter().filter_map(share).collect(), reached.len())
    }
}

/// A step, with the part of its target's probability that comes through it.
struct Share {
    from: usize,
    to: usize,
    word: Word,
    share: f32,
}

/// Aligns every path with `slots`, and gives the probability of each word in each slot.
fn poll(steps: &[Share], n_nodes: usize, slots: &[u32]) -> Vec<Vec<Vote>> {
    let width = slots.len() + 1;
    // The expected edit distance between the paths to a node and the first so many slots.
    let mut distances = vec![0.0; n_nodes * width];
    for (at, &slot) in slots.iter().enumerate() {
        distances[at + 1] = distances[at] + f32::from(slot != FILLER);
    }
    let mut row = vec![(0.0, Move::Insert); width];
    for step in steps {
        edit(&distances[step.from * width..][..width], step.word.word, slots, &mut row);
        for (distance, (through, _)) in distances[step.to * width..].iter_mut().zip(&row) {
            *distance += step.share * through;
        }
    }
    let mut votes = vec![Vec::<Vote>::new(); slots.len()];
    let mut masses = vec![0.0f32; n_nodes * width];
    masses[n_nodes * width - 1] = 1.0;
    for step in steps.iter().rev() {
        edit(&distances[step.from * width..][..width], step.word.word, slots, &mut row);
        let mut carried = 0.0;
        for at in (0..width).rev() {
            let mass = std::mem::take(&mut carried) + step.share * masses[step.to * width + at];
            match row[at].1 {
                _ if mass < 1e-9 => {}
                Move::Skip => carried = mass,
                Move::Insert => masses[step.from * width + at] += mass,
                Move::Fill => {
                    masses[step.from * width + at - 1] += mass;
                    cast(&mut votes[at - 1], step.word, mass);
                }
            }
        }
    }
    votes
}

/// One row of the edit distance: from `before` a word to after it.
fn edit(before: &[f32], word: u32, slots: &[u32], after: &mut [(f32, Move)]) {
    let insertion = if word == FILLER { 0.0 } else { INSERTION };
    after[0] = (before[0] + insertion, Move::Insert);
    for (at, &slot) in slots.iter().enumerate() {
        let moves = [
            (before[at] + f32::from(word != slot), Move::Fill),
            (before[at + 1] + insertion, Move::Insert),
            (after[at].0 + f32::from(slot != FILLER), Move::Skip),
        ];
        after[at + 1] = moves.into_iter().fold(moves[0], |a, b| if b.0 < a.0 { b } else { a });
    }
}

fn cast(votes: &mut Vec<Vote>, word: Word, mass: f32) {
    match votes.iter_mut().find(|vote| vote.word.word == word.word) {
        Some(vote) if mass > vote.most => {
            *vote = Vote { word, most: mass, total: vote.total + mass }
        }
        Some(vote) => vote.total += mass,
        None if word.word == FILLER => {}
        None => votes.push(Vote { word, most: mass, total: mass }),
    }
}
