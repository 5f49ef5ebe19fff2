"""Models joined in a loop, so that decoding says which of them emitted what."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earmark.errors import InputError
from earmark.models.arcs import Arcs
from earmark.models.arrays import Doubles, Integers, as_parameter, check_sums
from earmark.models.hmm import Hmm
from earmark.models.mixtures import Mixtures


class Spans(NamedTuple):
    """Half-open runs of frames, each one pass through one member."""

    firsts: NDArray[np.intp]
    ends: NDArray[np.intp]
    members: Integers


@dataclass(frozen=True, eq=False)
class Loop:
    """One `Hmm` in which each member's exit leads to the start of any member.

    The first frame of a pass has states of its own, tied to the member's. So the boundary lies on
    an arc, and a one-state member twice in a row is two spans.

    Attributes
    ----------
    labels : (n_states,)
        Twice each state's member, plus one if it begins a pass. Give them to `Hmm.stream`.
    """

    hmm: Hmm
    labels: NDArray[np.int64]

    @classmethod
    def of(
        cls,
        members: Sequence[Hmm],
        *,
        start: ArrayLike | None = None,
        follows: ArrayLike | None = None,
    ) -> Self:
        """Join `members`, each of which has an exit.

        `start`, (n_members,), and `follows`, `[member, next member]`, are uniform by default.
        """
        if not members:
            raise InputError("a loop needs at least one member")
        n = len(members)
        start = as_parameter("start", np.full(n, 1 / n) if start is None else start, n, lowest=0)
        follows = as_parameter(
            "follows", np.full((n, n), 1 / n) if follows is None else follows, n, n, lowest=0
        )
        check_sums("follows", follows.sum(axis=1))

        arcs: list[tuple[Integers, Integers, Doubles]] = []
        ties, labels, entering, leaving = [], [], [], []
        n_states = n_mixtures = 0
        for number, member in enumerate(members):
            if not isinstance(member, Hmm):
                raise InputError(f"members must be a list of Hmm, but one is {member!r}")
            if member.exit is None:
                raise InputError(f"member {number} has no exit, so nothing could follow it")
            entries = np.flatnonzero(member.start)
            originals = np.r_[entries, np.arange(member.n_states)]
            own, body = member.arcs, n_states + len(entries)
            sources, destinations = own.sources.astype(int), body + own.destinations.astype(int)
            copied = member.start[sources] > 0
            arcs.append((body + sources, destinations, own.probabilities))
            arcs.append(
                (
                    n_states + np.searchsorted(entries, sources[copied]),
                    destinations[copied],
                    own.probabilities[copied],
                )
            )
            ties.append(n_mixtures + member.ties[originals])
            labels.append(2 * number + (np.arange(len(originals)) < len(entries)))
            entering.append(np.r_[member.start[entries], np.zeros(member.n_states)])
            leaving.append(member.exit[originals])
            n_states += len(originals)
            n_mixtures += member.emissions.n_states

        label, enter, leave = map(np.concatenate, (labels, entering, leaving))
        ends, begins = (grid.ravel() for grid in np.meshgrid(leave.nonzero(), enter.nonzero()))
        arcs.append(
            (
                ends,
                begins,
                leave[ends] * follows[label[ends] // 2, label[begins] // 2] * enter[begins],
            )
        )
        hmm = Hmm(
            enter * start[label // 2],
            Arcs.between(n_states, *map(np.concatenate, zip(*arcs, strict=True))),
            Mixtures.concatenate([member.emissions for member in members]),
            ties=np.concatenate(ties),
        )
        return cls(hmm, label)

    def decode(self, frames: ArrayLike) -> Spans:
        """The passes of the most probable path."""
        return self.spans(self.labels[self.hmm.decode(frames).states])

    @staticmethod
    def spans(labels: Integers) -> Spans:
        """Cut the label of each frame into passes."""
        members = labels // 2
        firsts = np.flatnonzero((labels % 2 == 1) | (np.diff(members, prepend=-1) != 0))
        return Spans(firsts, np.append(firsts, len(labels))[1:], members[firsts])
