//! A word graph with its final scores: the best sentences, and the grammar that it allows.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Acceptor, FILLER, NONE};

/// The log probability of stopping where no path does. A second search that loses every ending
/// still has words to give.
const EARLY_STOP: f32 = -20.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub from: u32,
    pub to: u32,
    pub word: u32,
    pub start: u32,
    /// The grammar's part of `score`, unweighted.
    pub log_prob: f32,
    pub score: f32,
}

/// A word and its half-open span of frames.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Word {
    pub word: u32,
    pub start: u32,
    pub end: u32,
}

/// Paths run from the first node to the last. Steps are sorted by source, and go to later nodes.
#[derive(Debug)]
pub struct Hypotheses {
    pub(crate) steps: Vec<Step>,
    /// The grammar state of each node but the last.
    states: Vec<u32>,
    /// The best score from each node to the last.
    pub(crate) remaining: Vec<f32>,
    /// When the word that reaches each node ends, on the best way on.
    pub(crate) word_ends: Vec<u32>,
    offset: f64,
}

/// A path in the making, ordered by the best score that it can reach.
struct Partial {
    bound: f32,
    node: u32,
    /// Identifies its words.
    sentence: u32,
    /// Its last step, as an index into the steps that were taken.
    last: u32,
}

impl Ord for Partial {
    fn cmp(&self, other: &Self) -> Ordering {
        self.bound.total_cmp(&other.bound).then(self.node.cmp(&other.node))
    }
}

impl PartialOrd for Partial {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Partial {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Partial {}

impl Hypotheses {
    /// Takes steps sorted by target, and keeps those on paths within `beam` of the best.
    pub(crate) fn new(
        mut steps: Vec<Step>,
        states: Vec<u32>,
        beam: f32,
        n_frames: u32,
        offset: f64,
    ) -> Self {
        let mut reached = vec![f32::NEG_INFINITY; states.len() + 1];
        let mut remaining = reached.clone();
        let mut word_ends = vec![n_frames; reached.len()];
        (reached[0], remaining[states.len()]) = (0.0, 0.0);
        for step in &steps {
            let score = reached[step.from as usize] + step.score;
            reached[step.to as usize] = reached[step.to as usize].max(score);
        }
        for step in steps.iter().rev() {
            let (from, score) = (step.from as usize, step.score + remaining[step.to as usize]);
            if score > remaining[from] {
                (remaining[from], word_ends[from]) = (score, step.start);
            }
        }
        // The margin keeps rounding from cutting the best path itself.
        let floor = remaining[0] - beam - 1e-4 * remaining[0].abs() - 1e-2;
        steps.retain(|step| {
            let score = reached[step.from as usize] + step.score + remaining[step.to as usize];
            score >= floor && score.is_finite()
        });
        steps.sort_by_key(|step| step.from);
        Self { steps, states, remaining, word_ends, offset }
    }

    pub(crate) fn last_node(&self) -> usize {
        self.states.len()
    }

    /// The `n` best sentences that differ in their words, best first, with their scores.
    pub fn best(&self, n: usize) -> Vec<(f64, Vec<Word>)> {
        let start = Partial { bound: self.remaining[0], node: 0, sentence: 0, last: NONE };
        let mut queue = BinaryHeap::from([start]);
        let mut sentences = FxHashMap::default();
        let mut seen = FxHashSet::default();
        let mut taken: Vec<(&Step, u32)> = Vec::new();
        let mut found = Vec::new();
        while found.len() < n
            && let Some(Partial { bound, node, sentence, last }) = queue.pop()
        {
            if !seen.insert((node, sentence)) {
                continue;
            }
            if node as usize == self.last_node() {
                let (mut words, mut at, mut end) = (Vec::new(), last, 0);
                while let Some(&(step, before)) = taken.get(at as usize) {
                    if step.word != FILLER {
                        words.push(Word { word: step.word, start: step.start, end });
                    }
                    (at, end) = (before, step.start);
                }
                words.reverse();
                found.push((f64::from(bound) + self.offset, words));
            }
            let first = self.steps.partition_point(|step| step.from < node);
            for step in self.steps[first..].iter().take_while(|step| step.from == node) {
                let unused = sentences.len() as u32 + 1;
                let sentence = match step.word {
                    FILLER => sentence,
                    word => *sentences.entry((sentence, word)).or_insert(unused),
                };
                let loss =
                    self.remaining[node as usize] - (step.score + self.remaining[step.to as usize]);
                let next = taken.len() as u32;
                queue.push(Partial { bound: bound - loss, node: step.to, sentence, last: next });
                taken.push((step, last));
            }
        }
        found
    }

    /// The part of the grammar that these paths use, for a second search to be confined to.
    pub fn grammar(&self) -> Acceptor {
        let mut ids = FxHashMap::from_iter([(self.states[0], 0)]);
        let mut id_of = |node: u32| {
            let unused = ids.len() as u32;
            *ids.entry(self.states[node as usize]).or_insert(unused)
        };
        let mut arcs = Vec::new();
        let mut stops = vec![EARLY_STOP; self.states.len()];
        for step in &self.steps {
            if step.to as usize == self.last_node() {
                stops[id_of(step.from) as usize] = step.log_prob;
            } else if step.word != FILLER {
                arcs.push((id_of(step.from), step.word, id_of(step.to), step.log_prob));
            }
        }
        stops.truncate(ids.len());
        Acceptor::new(arcs, stops).expect("states were numbered as they came")
    }
}
