"""Examples by class, and classifying them with a model for each."""

from collections.abc import Mapping

import numpy as np

from earmark.errors import InputError
from earmark.models import Hmm, Sequences
from earmark.models.arrays import Doubles
from earmark.training.gathering import InMemory


def as_classes(classes: Mapping[str, InMemory]) -> dict[str, Sequences]:
    """Check each class's examples. An error names the class."""
    if not isinstance(classes, Mapping) or not classes:
        raise InputError("give a dict from each class's label to a list of its examples")
    checked = {}
    for label, examples in classes.items():
        try:
            own = checked[label] = Sequences.of(examples)
            own.check_finite()
        except InputError as error:
            raise InputError(f"class {label!r}: {error}") from None
        if not len(own):
            raise InputError(f"class {label!r} has no frames")
    widths = {label: own.frames.shape[1] for label, own in checked.items()}
    if len(set(widths.values())) > 1:
        raise InputError(f"the classes must have one number of features, not {widths}")
    return checked


def class_scores(models: Mapping[str, Hmm], data: Sequences) -> Doubles:
    """Each example's log-likelihood under each model: (n_examples, n_classes)."""
    return np.transpose([model.scores(data.frames, data.lengths) for model in models.values()])


def classify(models: Mapping[str, Hmm], examples: InMemory) -> list[str]:
    """The label of the likeliest model for each example.

    One that is too short to reach any model's exit goes to the model that it begins most like.
    """
    data, labels = Sequences.of(examples), list(models)
    scores = class_scores(models, data)
    for short in np.flatnonzero(scores.max(axis=1) == -np.inf).tolist():
        for column, model in enumerate(models.values()):
            (follower := model.filter()).push(data.take([short]).frames)
            scores[short, column] = follower.log_likelihood
    return [labels[best] for best in scores.argmax(axis=1)]
