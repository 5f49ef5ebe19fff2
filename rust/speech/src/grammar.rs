//! Which words may follow which, and how likely they are.

use crate::{Invalid, Span, require};

/// A deterministic automaton over words, with optional back-off.
pub trait Grammar: Send + Sync {
    fn start(&self) -> u32;

    /// The words that `state` lists itself, in ascending order, and their log probabilities.
    fn listed(&self, state: u32) -> (&[u32], &[f32]);

    /// The log weight of backing off, and the state that covers the words that are not listed.
    fn backoff(&self, state: u32) -> Option<(f32, u32)>;

    /// The log probability of `word`, and the state after it.
    fn advance(&self, state: u32, word: u32) -> Option<(f32, u32)>;

    /// The log probability of stopping in `state`.
    fn stop(&self, state: u32) -> f32;
}

/// How a grammar's log probabilities weigh against acoustic ones.
#[derive(Clone, Copy, Debug)]
pub struct Weights {
    pub language: f32,
    /// Added for each word that is not a filler.
    pub insertion: f32,
}

impl Weights {
    pub(crate) fn of_word(self, log_prob: f32) -> f32 {
        self.language * log_prob + self.insertion
    }
}

/// A grammar that lists every arc: a transcript, or what a word graph allows. It starts in state 0.
#[derive(Debug)]
pub struct Acceptor {
    arcs: Vec<Span>,
    words: Vec<u32>,
    log_probs: Vec<f32>,
    targets: Vec<u32>,
    stops: Vec<f32>,
}

impl Acceptor {
    /// Takes arcs as `(source, word, target, log probability)`, and each state's stop probability.
    pub fn new(mut arcs: Vec<(u32, u32, u32, f32)>, stops: Vec<f32>) -> Result<Self, Invalid> {
        let known = |state: u32| (state as usize) < stops.len();
        require(
            known(0) && arcs.iter().all(|arc| known(arc.0) && known(arc.2)),
            "an arc joins states that do not exist",
        )?;
        arcs.sort_by_key(|arc| (arc.0, arc.1));
        arcs.dedup_by_key(|arc| (arc.0, arc.1));
        let first = |state: usize| arcs.partition_point(|arc| (arc.0 as usize) < state);
        Ok(Self {
            arcs: (0..stops.len()).map(|state| Span::new(first(state), first(state + 1))).collect(),
            words: arcs.iter().map(|arc| arc.1).collect(),
            targets: arcs.iter().map(|arc| arc.2).collect(),
            log_probs: arcs.iter().map(|arc| arc.3).collect(),
            stops,
        })
    }

    /// Accepts `words`, in that order, and nothing else.
    pub fn chain(words: &[u32]) -> Self {
        let arcs = (0..).zip(words).map(|(state, &word)| (state, word, state + 1, 0.0)).collect();
        let mut stops = vec![f32::NEG_INFINITY; words.len()];
        stops.push(0.0);
        Self::new(arcs, stops).expect("a chain has one state more than it has words")
    }
}

impl Grammar for Acceptor {
    fn start(&self) -> u32 {
        0
    }

    fn listed(&self, state: u32) -> (&[u32], &[f32]) {
        let arcs = self.arcs[state as usize];
        (&self.words[arcs.range()], &self.log_probs[arcs.range()])
    }

    fn backoff(&self, _: u32) -> Option<(f32, u32)> {
        None
    }

    fn advance(&self, state: u32, word: u32) -> Option<(f32, u32)> {
        let arcs = self.arcs[state as usize].range();
        let arc = arcs.start + self.words[arcs].binary_search(&word).ok()?;
        Some((self.log_probs[arc], self.targets[arc]))
    }

    fn stop(&self, state: u32) -> f32 {
        self.stops[state as usize]
    }
}
