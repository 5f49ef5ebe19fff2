"""CMU Sphinx's model definition (`mdef`): the phones, and the senones of each triphone."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark.errors import InputError
from earmark.words.acoustic.model import FIRST, LAST, MOST_PHONES, N_STATES, ONLY, SILENCE
from earmark.words.sphinx.binary import Cursor, decoded, expect, unpacking

_PHONE = np.dtype([("sequence", "<u4"), ("matrix", "<u4"), ("context", "u1", 4)])
_ONLY_THREE_STATES = f"only triphones of {N_STATES} states are supported"


class Definition(NamedTuple):
    phones: list[str]
    is_filler: NDArray[np.bool_]
    n_senones: int
    monophones: NDArray[np.uint16]  # (n_phones, 3)
    matrices: NDArray[Any]  # each phone's transition matrix
    contexts: NDArray[Any]  # (n_triphones, 4): position, phone, left, right
    senones: NDArray[np.uint16]  # (n_triphones, 3)

    def table(self) -> NDArray[np.uint16]:
        """The senones of every triphone, with Sphinx's choice for those that are not listed.

        That is: the same context at another position, then the same with silence across the
        word's edges, then the bare phone. A filler counts as silence.
        """
        n, silence = len(self.phones), self.phones.index(SILENCE)
        listed = np.full((4, n, n, n), -1, np.int32)
        listed[tuple(self.contexts.T)] = n + np.arange(len(self.contexts))
        heard = np.where(self.is_filler, silence, np.arange(n))
        listed = listed[:, :, heard][:, :, :, heard]
        anywhere = np.take_along_axis(listed, (listed >= 0).argmax(axis=0)[np.newaxis], axis=0)
        rows = np.where(listed >= 0, listed, anywhere)
        edge, whole = slice(silence, silence + 1), slice(None)
        for position, left, right in [
            (FIRST, edge, whole),
            (LAST, whole, edge),
            (ONLY, edge, edge),
        ]:
            found = rows[position]
            rows[position] = np.where(found >= 0, found, found[:, left, right])
        rows = np.where(rows >= 0, rows, np.arange(n)[:, np.newaxis, np.newaxis])
        return np.concatenate([self.monophones, self.senones]).take(rows, axis=0)


def read_definition(path: Path) -> Definition:
    """Read the binary form or the text form."""
    with unpacking(path) as file:
        found = _binary(file) if file.content.startswith(b"BMDF") else _text(decoded(file.content))
        n = len(found.phones)
        expect(n <= MOST_PHONES, f"has {n} phones, but at most {MOST_PHONES} are supported")
        expect(SILENCE in found.phones, f"has no phone named {SILENCE}")
        expect((found.contexts < [4, n, n, n]).all(), "damaged: a context is not a phone")
        highest = max(found.monophones.max(), found.senones.max(initial=0))
        expect(highest < found.n_senones <= 1 << 16, "damaged: a senone is out of range")
        return found


def _binary(file: Cursor) -> Definition:
    _, version, n_comment_bytes = file.integers(3)
    expect(version == 1, f"has version {version}, where 1 was expected")
    file.take(n_comment_bytes)
    n_phones, n_models, n_states, _, n_senones, _, n_sequences, _, n_nodes, _ = file.integers(10)
    expect(n_states == N_STATES, _ONLY_THREE_STATES)
    expect(0 < n_phones <= min(n_models, 256), "damaged: its header gives impossible sizes")
    first = file.at
    phones = [decoded(file.until(b"\0")) for _ in range(n_phones)]
    file.take((first - file.at) % 4)
    file.array("<u8", n_nodes)  # A tree that repeats what follows.
    models = file.array(_PHONE, n_models)
    file.integers(1)
    sequences = file.array("<u2", n_sequences, N_STATES)
    expect(models["sequence"].max() < n_sequences, "damaged: a phone has no senones")
    senones, contexts = sequences[models["sequence"]], models["context"]
    return Definition(
        phones,
        contexts[:n_phones, 0] != 0,
        n_senones,
        senones[:n_phones],
        models["matrix"][:n_phones],
        contexts[n_phones:],
        senones[n_phones:],
    )


def _text(text: str) -> Definition:
    rows = [line.split() for line in text.splitlines() if line.strip() and line[0] != "#"]
    expect(rows[:1] == [["0.3"]], "not a CMU Sphinx model definition")
    expect(all(len(row) == 7 + N_STATES for row in rows[7:]), _ONLY_THREE_STATES)
    try:
        counts = {name: int(count) for count, name in rows[1:7]}
        bare, placed = rows[7 : 7 + counts["n_base"]], rows[7 + counts["n_base"] :]
        expect(len(placed) == counts["n_tri"], "cut short or damaged: triphones are missing")
        ids = {row[0]: index for index, row in enumerate(bare)}
        contexts = [["ibes".index(row[3]), *(ids[name] for name in row[:3])] for row in placed]
        return Definition(
            [row[0] for row in bare],
            np.array([row[4] == "filler" for row in bare]),
            counts["n_tied_state"],
            np.array([row[6:-1] for row in bare], np.uint16),
            np.array([row[5] for row in bare], np.uint32),
            np.array(contexts, np.intp).reshape(-1, 4),
            np.array([row[6:-1] for row in placed], np.uint16).reshape(-1, N_STATES),
        )
    except (KeyError, ValueError, OverflowError) as error:
        raise InputError(f"damaged ({error})") from error
