"""scikit-learn's rules for `X`: two axes, and the same columns as in `fit`."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.errors import InputError
from earmark.models.arrays import Floats, as_frames, as_numbers


def names_of(X: Any) -> NDArray[np.object_] | None:
    """The names of a data frame's columns, if all are strings."""
    names = list(getattr(X, "columns", ()))
    return np.array(names, object) if names and all(isinstance(n, str) for n in names) else None


def as_table(estimator: Any, X: Any, n_features: int | None = None) -> Floats:
    """`X` as frames. With `n_features`, its columns must be those that `estimator` learned."""
    try:
        if n_features is not None:
            _check_names(getattr(estimator, "feature_names_in_", None), names_of(X))
        array = X if type(X) is np.ndarray else as_numbers("X", X)
        if array.ndim != 2 or not len(array):
            raise InputError(f"X must have shape (n_samples, n_features), not {array.shape}")
        return as_frames(array, n_features, "X")
    except InputError:
        # Programs written for scikit-learn expect its own errors, where it has one for this fault.
        with suppress(ImportError):
            from sklearn.utils.validation import check_array, validate_data

            if n_features is None:
                check_array(X, ensure_all_finite=False)
            else:
                validate_data(estimator, X, reset=False, ensure_all_finite=False)
        raise


def _check_names(fitted: NDArray[np.object_] | None, given: NDArray[np.object_] | None) -> None:
    if fitted is None and given is None:
        return
    if fitted is None:
        warnings.warn("X has feature names, but the data in fit had none", stacklevel=4)
    elif given is None:
        message = "X does not have valid feature names, but the data in fit had"
        warnings.warn(message, stacklevel=4)
    elif list(fitted) != list(given):
        raise InputError(f"X has columns {list(given)}, but those in fit were {list(fitted)}")
