"""How well class models cut a stream into events, and how long they take to decide."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from earmark.evaluation import score_events
from earmark.models import Hmm, Loop, Sequences
from earmark.models.arrays import Integers, Seed
from earmark.models.loop import Spans
from earmark.timeline import Timeline
from earmark.training.gathering import InMemory

# What waiting one whole event is worth, in F1.
DELAY_WEIGHT = 0.1
# An onset is right within this share of the mean event, or one frame if that is more.
TOLERANCE = 0.1
# No decision waits longer than so many mean events.
LONGEST_WAIT = 2
# A performance has at least this many events, for which examples are played again in a new order.
FEWEST_EVENTS = 30


class Segmentation(NamedTuple):
    """The F1 of events with the right label and onset; the mean delay and event, in frames."""

    f1: float
    delay: float
    event_length: float

    @property
    def merit(self) -> float:
        """F1, less a tenth for each event's length of delay."""
        return self.f1 - DELAY_WEIGHT * self.delay / self.event_length


def measure_segmentation(
    models: Mapping[str, Hmm], examples: Mapping[str, InMemory], *, rng: Seed = 0
) -> Segmentation:
    """Play the examples back to back in random order, and decode them live in a loop of models."""
    labels, rng = list(models), np.random.default_rng(rng)
    events = [
        (labels.index(label), frames)
        for label, own in examples.items()
        for frames in Sequences.of(own)
    ]
    order = np.concatenate(
        [rng.permutation(len(events)) for _ in range(0, FEWEST_EVENTS, len(events))]
    )
    performance = Sequences.of([events[n][1] for n in order])
    truth = Spans(
        performance.edges[:-1], performance.edges[1:], np.array([events[n][0] for n in order])
    )
    length = float(performance.lengths.mean())

    loop = Loop.of(list(models.values()))
    stream = loop.hmm.chain.stream(int(LONGEST_WAIT * length), labels=loop.labels)
    decided: list[Integers] = []
    waited = 0
    for scores in loop.hmm.emissions.log_likelihood(performance.frames)[:, None, loop.hmm.ties]:
        decided.append(stream.push(scores))
        waited += stream.delay
    found = loop.spans(np.concatenate([*decided, stream.finish()]))
    score = score_events(_timeline(truth), _timeline(found), tolerance=max(1, TOLERANCE * length))
    return Segmentation(score.onset.f1, waited / len(performance.frames), length)


def _timeline(spans: Spans) -> Timeline:
    return Timeline(
        zip(spans.firsts.tolist(), spans.ends.tolist(), map(str, spans.members), strict=True)
    )
