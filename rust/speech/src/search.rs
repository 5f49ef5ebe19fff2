//! Time-synchronous Viterbi beam search.
//!
//! One token sits in each active state, with the best score of any path that ends there. The cost
//! of a frame is proportional to the number of tokens. With infinite beams the search is exact, but
//! for one thing: a path may back off past an n-gram that is listed. Rescoring its graph mends that.

use std::sync::Arc;

use crate::network::{HIGHEST_RANK, Kind, Network};
use crate::successors::Successors;
use crate::trace::{Mark, Place, Trail};
use crate::{Grammar, Invalid, Lexicon, NONE, Span, Trace, Triphones, Weights, highest, require};

/// What the search may drop. Widths are in nats below the frame's best score.
#[derive(Clone, Copy, Debug)]
pub struct Beams {
    pub state: f32,
    /// For the ends of words. It narrows in step with `state` when there are too many tokens.
    pub word: f32,
    pub max_states: usize,
}

#[derive(Clone, Copy)]
struct Token {
    node: u32,
    score: f32,
    /// The last mark on its path.
    mark: u32,
}

/// A decoder. It keeps the part of the network that it has unfolded, which changes no result.
pub struct Search {
    network: Network,
    trail: Trail,
    tokens: Vec<Token>,
    /// This frame's marks at junctions, by rank.
    waiting: [Vec<u32>; HIGHEST_RANK as usize + 1],
    marks_states: bool,
}

/// One frame's scores and thresholds.
struct Frame<'a> {
    index: u32,
    /// Each senone's score, with the cost of a frame's stay.
    emissions: &'a [f32],
    first_mark: u32,
    /// The least scores that may go on, before this frame's emission.
    floor: f32,
    word_floor: f32,
    /// The least score to keep, after it. It rises as better tokens are found.
    cutoff: f32,
    beam: f32,
}

impl Search {
    pub fn new(
        triphones: Arc<Triphones>,
        lexicon: Arc<Lexicon>,
        grammar: Arc<dyn Grammar>,
        weights: Weights,
    ) -> Result<Self, Invalid> {
        require(
            usize::from(lexicon.highest_phone()) < triphones.n_phones(),
            "the lexicon has a phone that the acoustic model lacks",
        )?;
        require(
            weights.language > 0.0 && (weights.language + weights.insertion).is_finite(),
            "the language weight must be positive, and the insertion penalty finite",
        )?;
        Ok(Self {
            network: Network::new(Successors::new(lexicon, grammar, weights), triphones),
            trail: Trail::default(),
            tokens: Vec::new(),
            waiting: Default::default(),
            marks_states: false,
        })
    }

    pub fn n_senones(&self) -> usize {
        self.network.triphones.n_senones()
    }

    /// Searches one utterance, whose `scores` are `[frame][senone]`. It starts with a silence.
    ///
    /// An alignment needs `marks_states`, and a word graph is cheaper without.
    pub fn run(&mut self, scores: &[f32], beams: Beams, marks_states: bool) -> Trace<'_> {
        self.marks_states = marks_states;
        self.trail.clear();
        self.tokens.clear();
        let start = self.network.start();
        self.trail.marks.push(Mark {
            score: 0.0,
            frame: 0,
            place: Place::Junction(start),
            best: NONE,
        });
        self.waiting[usize::from(self.network.junctions[start as usize].rank)].push(0);

        let mut emissions = vec![0.0; self.n_senones()];
        let (mut previous, mut ranked) = (Vec::new(), Vec::new());
        let (mut offset, mut n_frames) = (0.0, 0);
        for row in scores.chunks_exact(emissions.len()) {
            std::mem::swap(&mut self.tokens, &mut previous);
            let leader = previous.iter().reduce(|a, b| if b.score > a.score { b } else { a });
            let best = leader.map_or(0.0, |token| token.score);
            let mut beam = beams.state;
            if previous.len() > beams.max_states {
                ranked.clear();
                ranked.extend(previous.iter().map(|token| best - token.score));
                beam = beam.min(*ranked.select_nth_unstable_by(beams.max_states, f32::total_cmp).1);
            }
            // Scores stay near zero, where single precision is fine enough.
            let shift = best + leader.map_or(row[0], |token| row[self.senone_of(token)]);
            let shift = if shift.is_finite() { shift } else { 0.0 };
            offset += f64::from(shift);
            let log_stay = &self.network.triphones.log_stay;
            for ((emission, score), stay) in emissions.iter_mut().zip(row).zip(log_stay) {
                *emission = score - shift + stay;
            }
            // Let a beam that the token limit has narrowed widen again.
            let next_beam = beams.state.min(1.03 * beam + 1.0);
            let staying = leader.map(|token| token.score + emissions[self.senone_of(token)]);
            let frame = Frame {
                index: n_frames,
                emissions: &emissions,
                first_mark: self.trail.marks.len() as u32,
                floor: best - beam,
                word_floor: best - beams.word.min(beam * (beams.word / beams.state)),
                cutoff: highest(staying) - next_beam,
                beam: next_beam,
            };
            self.step(&mut previous, frame);
            n_frames += 1;
        }
        // After the last frame, every path that can leave its phone does so.
        let mut previous = std::mem::take(&mut self.tokens);
        let frame = Frame {
            index: n_frames,
            emissions: &emissions,
            first_mark: self.trail.marks.len() as u32,
            floor: f32::NEG_INFINITY,
            word_floor: f32::NEG_INFINITY,
            cutoff: f32::INFINITY,
            beam: 0.0,
        };
        self.step(&mut previous, frame);
        Trace::new(&self.network, &self.trail, n_frames, offset)
    }

    fn senone_of(&self, token: &Token) -> usize {
        self.network.nodes[token.node as usize].senone.into()
    }

    fn step(&mut self, previous: &mut Vec<Token>, mut frame: Frame) {
        self.stay(previous, &frame);
        for token in previous {
            let node = &self.network.nodes[token.node as usize];
            let children = match node.kind {
                Kind::Folded(state) => self.network.unfold(token.node, state),
                _ => node.span,
            };
            self.spread(children, token.score, token.mark, &mut frame);
        }
        for rank in 0..self.waiting.len() {
            let mut marks = std::mem::take(&mut self.waiting[rank]);
            for mark in marks.drain(..) {
                if let Mark { score, place: Place::Junction(id), .. } =
                    self.trail.marks[mark as usize]
                {
                    let children = self.network.children_of_junction(id);
                    self.spread(children, score, mark, &mut frame);
                }
            }
            self.waiting[rank] = marks;
        }
    }

    /// Drops the tokens below the floor, and takes the others round their self-loops.
    ///
    /// Nothing here branches on a score, so the processor can fetch many nodes at once.
    fn stay(&mut self, previous: &mut Vec<Token>, frame: &Frame) {
        let mut n_alive = 0;
        for at in 0..previous.len() {
            previous[n_alive] = previous[at];
            n_alive += usize::from(previous[at].score >= frame.floor);
        }
        previous.truncate(n_alive);
        self.tokens.clone_from(previous);
        let mut n_kept = 0;
        for token in previous {
            let node = &mut self.network.nodes[token.node as usize];
            let score = token.score + frame.emissions[usize::from(node.senone)];
            (node.slot, self.tokens[n_kept]) = (n_kept as u32, Token { score, ..*token });
            n_kept += usize::from(score > frame.cutoff);
        }
        self.tokens.truncate(n_kept);
    }

    #[inline(always)]
    fn spread(&mut self, children: Span, score: f32, mark: u32, frame: &mut Frame) {
        for id in children.range() {
            let child = &self.network.nodes[id];
            let entering = score + child.weight;
            if child.kind == Kind::Bridge {
                if entering > frame.floor {
                    self.cross(child.span.start, entering, mark, frame);
                }
                continue;
            }
            let score = entering + frame.emissions[usize::from(child.senone)];
            if score > frame.cutoff {
                let mut token = Token { node: id as u32, score, mark };
                if self.marks_states {
                    token.mark = self.trail.add_mark(frame.index, Place::State(child.senone));
                    self.trail.add_link(mark, token.mark, entering, NONE);
                }
                self.enter(token, frame);
            }
        }
    }

    /// Puts a token in its state, unless a better one is there.
    #[inline(always)]
    fn enter(&mut self, token: Token, frame: &mut Frame) {
        if token.score - frame.beam > frame.cutoff {
            frame.cutoff = token.score - frame.beam;
        }
        let slot = &mut self.network.nodes[token.node as usize].slot;
        match self.tokens.get_mut(*slot as usize) {
            Some(rival) if rival.node == token.node => {
                if token.score > rival.score {
                    *rival = token;
                }
            }
            _ => {
                *slot = self.tokens.len() as u32;
                self.tokens.push(token);
            }
        }
    }

    /// Takes a path over a bridge, to wait at a junction for the others that reach it.
    fn cross(&mut self, id: u32, score: f32, from: u32, frame: &Frame) {
        if score < frame.word_floor && self.network.crossings[id as usize].leaf != NONE {
            return;
        }
        let crossing = self.network.cross(id);
        if score + crossing.outlook < frame.floor {
            return;
        }
        let junction = &mut self.network.junctions[crossing.target as usize];
        let score = score + crossing.correction;
        let place = Place::Junction(crossing.target);
        let marked = |slot| self.trail.marks.get(slot as usize).is_some_and(|m| m.place == place);
        if junction.slot < frame.first_mark || !marked(junction.slot) {
            junction.slot = self.trail.add_mark(frame.index, place);
            self.waiting[usize::from(junction.rank)].push(junction.slot);
        }
        let word = if crossing.leaf == NONE { NONE } else { id };
        self.trail.add_link(from, junction.slot, score, word);
    }
}
