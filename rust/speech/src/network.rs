//! The search space: grammar, lexicon and triphones composed, and unfolded only where tokens go.
//!
//! A phone's model is chosen when the phone after it is known. So a word is recognised as its last
//! phone begins, and that phone is modelled in the trees of the next word, once for each right
//! context, with the look-ahead of the words that start so. Phone models that begin with the same
//! senones share those states.
//!
//! The network is therefore a forest of states. Paths meet only at three kinds of *junction*: the
//! root of a tree, where words end; depth one, where the phone before last is forgotten; and depth
//! two, where the last is.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::lexicon::{Pending, Position};
use crate::successors::Successors;
use crate::{FILLER, NONE, Span, Triphones, highest};

/// Past this many nodes, what was unfolded is dropped before the next utterance.
const MOST_KEPT_NODES: usize = 2_000_000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// An emitting state whose `span` is its children.
    State,
    /// A state whose children do not exist yet: the given one of three of the `span` of models.
    Folded(u8),
    /// Emits nothing and leads to a junction. `span.start` is its [`Crossing`].
    Bridge,
}

#[derive(Clone, Copy)]
pub(crate) struct Node {
    /// What entering adds to a score: the change in look-ahead and the state's own cost.
    pub weight: f32,
    pub senone: u16,
    pub kind: Kind,
    pub span: Span,
    /// Where the search last put this node's token.
    pub slot: u32,
}

/// A triphone, and the branch that its right context leads to.
#[derive(Clone, Copy)]
struct Model {
    senones: [u16; 3],
    phone: u8,
    branch: u32,
    outlook: f32,
}

#[derive(Clone, Copy)]
pub(crate) struct Crossing {
    branch: u32,
    pending: Pending,
    /// The junction, or [`NONE`] until it is first needed.
    pub target: u32,
    /// The leaf of the word that ends here, if one does.
    pub leaf: u32,
    /// What crossing truly weighs, beyond the weight of the bridge.
    pub correction: f32,
    /// The correction, and the best weight that can follow it.
    pub outlook: f32,
}

#[derive(Clone, Copy)]
pub(crate) struct Junction {
    pub branch: u32,
    pub pending: Pending,
    /// Junctions lead only to those of a higher rank without emitting.
    pub rank: u8,
    /// Where the search last put this junction's mark.
    pub slot: u32,
    children: Option<Span>,
}

/// The rank of the root of a state that does not back off. It bounds the order of n-grams.
pub(crate) const HIGHEST_RANK: u8 = 8;

pub(crate) struct Network {
    pub successors: Successors,
    pub triphones: Arc<Triphones>,
    pub nodes: Vec<Node>,
    pub crossings: Vec<Crossing>,
    pub junctions: Vec<Junction>,
    models: Vec<Model>,
    junction_ids: FxHashMap<(u32, Pending), u32>,
}

impl Network {
    pub fn new(successors: Successors, triphones: Arc<Triphones>) -> Self {
        Self {
            successors,
            triphones,
            nodes: Vec::new(),
            crossings: Vec::new(),
            junctions: Vec::new(),
            models: Vec::new(),
            junction_ids: FxHashMap::default(),
        }
    }

    /// The junction where an utterance starts, with a silence.
    pub fn start(&mut self) -> u32 {
        if self.nodes.len() > MOST_KEPT_NODES {
            self.nodes.clear();
            self.crossings.clear();
            self.junctions.clear();
            self.models.clear();
            self.junction_ids.clear();
        }
        if self.successors.branches.len() > MOST_KEPT_NODES && self.nodes.is_empty() {
            self.successors.clear();
        }
        let root = self.successors.root(self.successors.grammar.start());
        self.junction(root, self.pause(self.triphones.silence))
    }

    /// A filler's phone, which has no context.
    pub fn pause(&self, phone: u8) -> Pending {
        Pending { position: Position::Only, left: self.triphones.silence, phone }
    }

    fn junction(&mut self, branch: u32, pending: Pending) -> u32 {
        *self.junction_ids.entry((branch, pending)).or_insert_with(|| {
            let tree = self.successors.branches[branch as usize];
            let mut rank = 0;
            if tree.depth == 0 {
                let backoff = |&state: &u32| Some(self.successors.grammar.backoff(state)?.1);
                let n_backoffs = std::iter::successors(backoff(&tree.state), backoff).count();
                rank = HIGHEST_RANK - n_backoffs as u8;
            }
            let junction = Junction { branch, pending, rank, slot: NONE, children: None };
            self.junctions.push(junction);
            self.junctions.len() as u32 - 1
        })
    }

    /// The crossing of a bridge, with its target found.
    #[inline(always)]
    pub fn cross(&mut self, crossing: u32) -> Crossing {
        if self.crossings[crossing as usize].target == NONE {
            self.find_target(crossing as usize);
        }
        self.crossings[crossing as usize]
    }

    #[inline(never)]
    fn find_target(&mut self, id: usize) {
        let mut crossing = self.crossings[id];
        if crossing.leaf != NONE {
            let trees = &mut self.successors;
            let leaf = trees.leaves[crossing.leaf as usize];
            let entry = trees.lexicon.get(leaf.rank);
            let mut state = trees.branches[crossing.branch as usize].state;
            crossing.correction = entry.log_prob - leaf.outlook;
            if entry.word != FILLER {
                let (log_prob, next) = trees.grammar.advance(state, entry.word).expect("listed");
                crossing.correction += trees.weights.of_word(log_prob);
                state = next;
            }
            crossing.branch = trees.root(state);
            if entry.word == FILLER || crossing.pending.phone == self.triphones.silence {
                crossing.pending = self.pause(crossing.pending.phone);
            }
        }
        let tree = &self.successors.branches[crossing.branch as usize];
        match (tree.depth, crossing.leaf) {
            (0, NONE) => crossing.correction = -tree.outlook,
            (0, _) => crossing.outlook = crossing.correction + tree.outlook,
            _ => {}
        }
        crossing.target = self.junction(crossing.branch, crossing.pending);
        self.crossings[id] = crossing;
    }

    pub fn children_of_junction(&mut self, id: u32) -> Span {
        let Junction { branch, pending, children, .. } = self.junctions[id as usize];
        children.unwrap_or_else(|| {
            let (first_node, first_model) = (self.nodes.len(), self.models.len());
            let tree = self.successors.branches[branch as usize];
            let paid = if tree.depth == 0 { 0.0 } else { tree.outlook };
            self.gather(branch, pending, paid);
            self.add_first_states(first_model, paid);
            if tree.depth == 0
                && let Some((log_weight, shorter)) = self.successors.grammar.backoff(tree.state)
            {
                let root = self.successors.root(shorter);
                let outlook = self.successors.branches[root as usize].outlook;
                let weight = self.successors.weights.language * log_weight + outlook;
                self.add_bridge(weight, root, pending, NONE);
            }
            let children = Span::new(first_node, self.nodes.len());
            self.junctions[id as usize].children = Some(children);
            children
        })
    }

    /// Makes the children of a folded state, the given one of its phone's three.
    #[inline(never)]
    pub fn unfold(&mut self, id: u32, state: u8) -> Span {
        let (models, first_node) = (self.nodes[id as usize].span, self.nodes.len());
        let paid = highest(self.models[models.range()].iter().map(|model| model.outlook));
        if state < 2 {
            self.add_states(models, state + 1, paid);
        } else {
            let first_model = self.models.len();
            for at in models.range() {
                let Model { phone: left, branch, outlook, .. } = self.models[at];
                let tree = self.successors.branches[branch as usize];
                let position = if tree.depth == 1 { Position::First } else { Position::Internal };
                let pending = Pending { position, left, phone: tree.phone };
                match tree.depth {
                    1 | 2 => self.add_bridge(outlook - paid, branch, pending, NONE),
                    _ => self.gather(branch, pending, paid),
                }
            }
            self.add_first_states(first_model, paid);
        }
        let children = Span::new(first_node, self.nodes.len());
        let node = &mut self.nodes[id as usize];
        (node.kind, node.span) = (Kind::State, children);
        children
    }

    /// Adds a bridge for each word that ends at `branch`, and a model for each way to go on.
    fn gather(&mut self, branch: u32, pending: Pending, paid: f32) {
        let (leaves, children) = self.successors.split(branch);
        let alone = pending.position == Position::First;
        let last =
            Pending { position: if alone { Position::Only } else { Position::Last }, ..pending };
        for leaf in leaves.range() {
            self.add_bridge(self.successors.leaves[leaf].outlook - paid, branch, last, leaf as u32);
        }
        let senones = self.triphones.completions(pending);
        self.models.extend(children.range().map(|child| {
            let tree = &self.successors.branches[child];
            let senones = senones[usize::from(tree.phone)];
            Model { senones, phone: pending.phone, branch: child as u32, outlook: tree.outlook }
        }));
    }

    fn add_bridge(&mut self, weight: f32, branch: u32, pending: Pending, leaf: u32) {
        let span = Span::new(self.crossings.len(), 0);
        self.crossings.push(Crossing {
            branch,
            pending,
            target: NONE,
            leaf,
            correction: 0.0,
            outlook: 0.0,
        });
        self.nodes.push(Node { weight, senone: 0, kind: Kind::Bridge, span, slot: NONE });
    }

    fn add_first_states(&mut self, first_model: usize, paid: f32) {
        self.add_states(Span::new(first_model, self.models.len()), 0, paid);
    }

    /// Adds one node for each senone that `models` have in the given state.
    fn add_states(&mut self, models: Span, state: u8, paid: f32) {
        let senone_of = |model: &Model| model.senones[usize::from(state)];
        let mut start = models.start;
        let models = &mut self.models[models.range()];
        models.sort_unstable_by_key(senone_of);
        for group in models.chunk_by(|a, b| senone_of(a) == senone_of(b)) {
            let senone = senone_of(&group[0]);
            let outlook = highest(group.iter().map(|model| model.outlook));
            let weight = outlook - paid + self.triphones.log_visit[usize::from(senone)];
            let span = Span { start, end: start + group.len() as u32 };
            start = span.end;
            self.nodes.push(Node { weight, senone, kind: Kind::Folded(state), span, slot: NONE });
        }
    }
}
