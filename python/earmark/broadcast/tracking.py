"""Gives enrolled names to the voices in a recording, and only when it is sure."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from earmark.broadcast.background import Background
from earmark.broadcast.bundle import Bundle
from earmark.broadcast.features import Floats
from earmark.broadcast.moments import unit
from earmark.broadcast.space import Space
from earmark.broadcast.tape import Heard
from earmark.broadcast.turns import Turns
from earmark.broadcast.voices import Voices
from earmark.errors import InputError

Scoring = Literal["cosine", "likelihood", "distance"]

#: For each scoring, with T-norm and without: the least score of a female and of a male voice.
THRESHOLDS: dict[tuple[Scoring, bool], tuple[float, float]] = {
    ("cosine", True): (3.5, 3.5),
    ("cosine", False): (0.5, 0.5),
    ("likelihood", True): (3.5, 3.5),
    ("likelihood", False): (0.1, 0.1),
    ("distance", True): (3.5, 3.5),
    ("distance", False): (0.1, 0.1),
}


class Tracker:
    """Scores voices against `voices`. For the options, see `Indexer`."""

    def __init__(
        self,
        voices: Voices,
        models: Bundle,
        *,
        scoring: Scoring | None = None,
        t_norm: bool = True,
        threshold: float | Mapping[str, float] | None = None,
    ) -> None:
        self.model = model_of(voices, models)
        if not len(voices):
            raise InputError("nobody is enrolled")
        plain = isinstance(self.model, Space)
        self.scoring: Scoring = scoring or ("cosine" if plain else "likelihood")
        if plain != (self.scoring == "cosine"):
            way = "with" if plain else "without"
            raise InputError(f"scoring by {scoring} needs voices enrolled {way} --paper")
        self.names, self._t_norm = voices.names, t_norm
        self._models = self.model.models(voices.statistics)[: None if t_norm else len(voices)]

        usual = dict(zip(("female", "male"), THRESHOLDS[self.scoring, t_norm], strict=True))
        self.sexes = [voice.sex for _, voice in voices.items()]
        if not isinstance(threshold, Mapping):
            threshold = {} if threshold is None else dict.fromkeys(self.sexes, threshold)
        elif unknown := set(threshold) - {*usual, *self.sexes}:
            raise InputError(f"thresholds are for female and male voices, not {min(unknown)!r}")
        chosen = usual | dict(threshold)
        self._thresholds = np.array([chosen.get(sex, max(usual.values())) for sex in self.sexes])

    def scores(self, heard: Heard, turns: Turns) -> Floats:
        """Shape (n_voices, n_names). T-norm counts in deviations above the cohort's mean."""
        if isinstance(self.model, Space):
            scores = unit(turns.statistics[:, 1:]) @ self._models.T
        elif self.scoring == "distance":
            scores = self.model.closeness(heard, turns.voices, self._models)
        else:
            scores = self.model.likelihood_ratios(heard, turns.voices, self._models)
        own, cohort = np.split(scores, [len(self.names)], axis=1)
        if not self._t_norm:
            return np.asarray(own)
        spread = cohort.std(axis=1, keepdims=True) + 1e-9
        return np.asarray((own - cohort.mean(axis=1, keepdims=True)) / spread)

    def name(self, scores: Floats) -> tuple[str, float] | None:
        """The likeliest name and its score, if that passes the threshold for its sex."""
        best = int(scores.argmax())
        passes = scores[best] >= self._thresholds[best]
        return (self.names[best], round(float(scores[best]), 3)) if passes else None


def model_of(voices: Voices, models: Bundle) -> Space | Background:
    """The model that heard `voices`."""
    if voices.fingerprint != models.fingerprint(voices.part):
        raise InputError(
            "these voices were enrolled with another speaker model: "
            "give the same --models, or enrol them again"
        )
    return models.speakers if voices.part == "speakers" else models.background
