//! For each state of a grammar, the phone prefix tree of the words that it lists.
//!
//! Each branch knows the weight of the best word below it: the language-model look-ahead. Trees
//! grow a level at a time, when asked. Words that a state does not list are found in the tree of
//! the state that it backs off to, which many histories share.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{FILLER, Grammar, Lexicon, NONE, Span, Weights, highest};

#[derive(Clone, Copy)]
pub(crate) struct Leaf {
    /// The rank of a pronunciation.
    pub rank: u32,
    pub outlook: f32,
}

#[derive(Clone, Copy)]
pub(crate) struct Branch {
    pub state: u32,
    /// The number of phones from the root, the last of which is `phone`.
    pub depth: u16,
    pub phone: u8,
    pub outlook: f32,
    /// Once the branch has been split, only the leaves that end here.
    leaves: Span,
    children: Span,
}

pub(crate) struct Successors {
    pub lexicon: Arc<Lexicon>,
    pub grammar: Arc<dyn Grammar>,
    pub weights: Weights,
    pub branches: Vec<Branch>,
    pub leaves: Vec<Leaf>,
    roots: FxHashMap<u32, u32>,
}

const UNSPLIT: Span = Span { start: NONE, end: NONE };

impl Successors {
    pub fn new(lexicon: Arc<Lexicon>, grammar: Arc<dyn Grammar>, weights: Weights) -> Self {
        let roots = FxHashMap::default();
        Self { lexicon, grammar, weights, branches: Vec::new(), leaves: Vec::new(), roots }
    }

    pub fn clear(&mut self) {
        self.branches.clear();
        self.leaves.clear();
        self.roots.clear();
    }

    /// The root of the tree of `state`. Its outlook also covers backing off and stopping.
    pub fn root(&mut self, state: u32) -> u32 {
        if let Some(&root) = self.roots.get(&state) {
            return root;
        }
        let otherwise = match self.grammar.backoff(state) {
            Some((log_weight, shorter)) => {
                let root = self.root(shorter);
                self.weights.language * log_weight + self.branches[root as usize].outlook
            }
            None => self.weights.language * self.grammar.stop(state),
        };
        let (lexicon, first) = (&self.lexicon, self.leaves.len());
        let leaves_of = |word, weight: f32| {
            let leaf = move |rank| Leaf { rank, outlook: weight + lexicon.get(rank).log_prob };
            lexicon.variants(word).map(leaf)
        };
        let (words, log_probs) = self.grammar.listed(state);
        for (&word, &log_prob) in words.iter().zip(log_probs) {
            self.leaves.extend(leaves_of(word, self.weights.of_word(log_prob)));
        }
        let outlook = highest(self.leaves[first..].iter().map(|leaf| leaf.outlook)).max(otherwise);
        // A pause must look ahead to the next word too, or it would outscore all speech.
        self.leaves.extend(leaves_of(FILLER, outlook));
        self.leaves[first..].sort_unstable_by_key(|leaf| leaf.rank);
        let (root, leaves) = (self.branches.len() as u32, Span::new(first, self.leaves.len()));
        self.branches.push(Branch {
            state,
            depth: 0,
            phone: 0,
            outlook,
            leaves,
            children: UNSPLIT,
        });
        self.roots.insert(state, root);
        root
    }

    /// The leaves that end at `branch`, and the branches that go on from it.
    pub fn split(&mut self, branch: u32) -> (Span, Span) {
        let mut parent = self.branches[branch as usize];
        if parent.children.start == NONE {
            let next_phone = |leaf: &Leaf| {
                self.lexicon.phones(leaf.rank).get(usize::from(parent.depth)).copied()
            };
            let (first_child, mut start) = (self.branches.len(), parent.leaves.start);
            let mut rest = &self.leaves[parent.leaves.range()];
            parent.leaves.end = start;
            while let Some(phone) = rest.first().map(next_phone) {
                let group;
                (group, rest) = rest.split_at(rest.partition_point(|l| next_phone(l) == phone));
                let leaves = Span { start, end: start + group.len() as u32 };
                start = leaves.end;
                match phone {
                    None => parent.leaves = leaves,
                    Some(phone) => self.branches.push(Branch {
                        depth: parent.depth + 1,
                        outlook: highest(group.iter().map(|leaf| leaf.outlook)),
                        phone,
                        leaves,
                        ..parent
                    }),
                }
            }
            parent.children = Span::new(first_child, self.branches.len());
            self.branches[branch as usize] = parent;
        }
        (parent.leaves, parent.children)
    }
}
