"""Where users' arrays enter: conversion, and errors that name the argument and the cause."""

from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earmark.errors import InputError

Floats = NDArray[np.floating[Any]]
Doubles = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Seed: TypeAlias = "int | np.random.Generator | None"

SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
SUM_TOLERANCE = 2e-5


def as_numbers(name: str, values: ArrayLike) -> NDArray[Any]:
    if getattr(values, "_mask", None) is not None and np.ma.is_masked(values):
        raise InputError(f"{name} has masked entries; remove or fill them")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(DOUBLE)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers ({error})") from None
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def as_frames(frames: ArrayLike, width: int | None = None, name: str = "frames") -> Floats:
    """A contiguous matrix with a row a frame: float32 if it was, and float64 otherwise.

    A vector is taken as one feature. The kernels look for NaN as they read.
    """
    array = frames if type(frames) is np.ndarray else as_numbers(name, frames)
    if array.dtype is not SINGLE and array.dtype is not DOUBLE:
        array = as_numbers(name, array)
        single = array.dtype.kind == "f" and array.dtype.itemsize <= SINGLE.itemsize
        array = array.astype(SINGLE if single else DOUBLE, copy=False)
    if array.ndim == 1 and (width in (None, 1) or not array.size):
        array = array.reshape(-1, width or 1)
    if array.ndim != 2 or not array.shape[1]:
        raise InputError(
            f"{name} must have shape (n_frames, {width or 'n_features'}), not {array.shape}"
        )
    if width is not None and array.shape[1] != width:
        hint = "; time is the first axis, so try its transpose" if len(array) == width else ""
        raise InputError(f"{name} has {array.shape[1]} columns, but the model has {width}{hint}")
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else array.copy()


def as_lengths(lengths: ArrayLike, n_frames: int) -> NDArray[np.uintp]:
    array = as_whole_numbers("lengths", lengths, lowest=1)
    if (total := array.sum(dtype=DOUBLE)) != n_frames:
        raise InputError(f"lengths sum to {total:.0f}, but there are {n_frames} frames")
    return array.astype(np.uintp)


def as_whole_numbers(
    name: str, values: ArrayLike, *, lowest: int = 0, below: int = 2**62, size: int | None = None
) -> NDArray[np.int64]:
    """A vector of whole numbers from `lowest` up to, but not including, `below`."""
    array = as_numbers(name, values)
    if array.ndim != 1 or size not in (None, len(array)):
        raise InputError(
            f"{name} must have shape ({'n' if size is None else size},), not {array.shape}"
        )
    fine = (array >= lowest) & (array < below)
    if array.dtype.kind == "f":
        fine &= array == np.floor(array)
    if not fine.all():
        at = fine.argmin()
        span = f"from {lowest} to {below - 1}" if below < 2**62 else f"of {lowest} or more"
        raise InputError(f"{name} must be whole numbers {span}, but {name}[{at}] is {array[at]}")
    return array.astype(np.int64)


def as_count(name: str, value: object, *, lowest: int = 0) -> int:
    if not isinstance(value, Integral) or not lowest <= int(value) < 2**62:
        raise InputError(f"{name} must be a whole number of {lowest} or more, not {value!r}")
    return int(value)


def as_parameter(
    name: str, values: ArrayLike, *shape: int | str, lowest: float | None = None
) -> Doubles:
    """A finite, read-only float64 copy. A name in `shape` stands for any size above zero."""
    array = np.array(as_numbers(name, values), DOUBLE, order="C")
    sizes = zip(array.shape, shape, strict=True)
    if array.ndim != len(shape) or any(a != b and not (a and isinstance(b, str)) for a, b in sizes):
        wanted = ", ".join(map(str, shape)) + "," * (len(shape) == 1)
        raise InputError(f"{name} must have shape ({wanted}), not {array.shape}")
    fine = np.isfinite(array) if lowest is None else (array >= lowest) & (array < np.inf)
    if not fine.all():
        at = np.argwhere(~fine)[0].tolist()
        bound = "" if lowest is None else " and positive" if lowest else " and not negative"
        raise InputError(f"{name} must be finite{bound}, but {name}{at} is {array[tuple(at)]}")
    array.flags.writeable = False
    return array


def check_sums(name: str, sums: Doubles, hint: str = "") -> None:
    """Refuse a distribution, or rows of them, whose `sums` are not one."""
    errors = np.abs(sums - 1)
    if errors.max() <= SUM_TOLERANCE:
        return
    if not sums.ndim:
        raise InputError(f"{name} must sum to 1, but it sums to {sums:g}{hint}")
    row = errors.argmax()
    raise InputError(f"each row of {name} must sum to 1, but row {row} sums to {sums[row]:g}{hint}")
