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
    ("cosine", True): (6.0, 5.3),
    ("cosine", False): (0.22, 0.22),
    ("likelihood", True): (4.5, 4.5),
    ("likelihood", False): (0.3, 0.3),
    ("distance", True): (4.8, 4.8),
    ("distance", False): (0.27, 0.27),
}
_NEAREST = 0.45
_LONG_EXCESS, _LONG_S = 0.55, 30.0
_SURE = 1.5
_FEW_NAMES, _CAUTION = 20, 0.12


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

        # Each further name is another chance for a stranger to resemble one.
        caution = 1 + _CAUTION * np.log(max(len(voices) / _FEW_NAMES, 1))
        female, male = THRESHOLDS[self.scoring, t_norm]
        usual = {"female": caution * female, "male": caution * male}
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
            scores = unit(turns.speaker_rows[:, 1:]) @ self._models.T
        elif self.scoring == "distance":
            scores = self.model.closeness(heard, turns.voices, self._models)
        else:
            scores = self.model.likelihood_ratios(heard, turns.voices, self._models)
        own, cohort = np.split(scores, [len(self.names)], axis=1)
        if not self._t_norm:
            return np.asarray(own)
        if not isinstance(self.model, Space):
            return _standardised(own, cohort)
        # Only those of the cohort who sound most like the voice: in effect, those of its sex.
        cohort = np.sort(cohort, axis=1)[:, int(cohort.shape[1] * (1 - _NEAREST)) :]
        # The cohort spoke briefly, so a long voice outscores it even against the wrong name.
        seconds = turns.speaker_rows[:, :1]
        excess = 1 + _LONG_EXCESS * seconds / (seconds + _LONG_S)
        return np.asarray(_standardised(own, cohort) / excess)

    def name(self, scores: Floats, *, exclusive: bool = False) -> list[tuple[str, float] | None]:
        """For each row, the likeliest name and its score, if that passes its sex's threshold.

        If the rows are `exclusive`, as different people are, a doubtful one yields to a stronger.
        """
        choices, best = scores.argmax(axis=1), scores.max(axis=1)
        least = self._thresholds[choices]
        if exclusive:
            strongest = np.full(len(self.names), -np.inf)
            np.maximum.at(strongest, choices, best)
            least = np.maximum(least, np.minimum(_SURE * least, strongest[choices] / _SURE))
        return [
            (self.names[choice], round(float(score), 3)) if score >= needed else None
            for choice, score, needed in zip(choices, best, least, strict=True)
        ]


def _standardised(scores: Floats, cohort: Floats) -> Floats:
    spread = cohort.std(axis=1, keepdims=True) + 1e-9
    return np.asarray((scores - cohort.mean(axis=1, keepdims=True)) / spread)


def model_of(voices: Voices, models: Bundle) -> Space | Background:
    """The model that heard `voices`."""
    if voices.fingerprint != models.fingerprint(voices.part):
        raise InputError(
            "these voices were enrolled with another speaker model: "
            "give the same --models, or enrol them again"
        )
    return models.speakers if voices.part == "speakers" else models.background
