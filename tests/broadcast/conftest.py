import csv
from functools import cache

import numpy as np
import pytest

from earmark.audio import read_audio

RATE = 16000


@pytest.fixture(scope="session")
def speech(corpus):
    """`speech(reader, seconds, skip)`: one of the readers whom the speaker models never heard."""
    folder = corpus / "speech" / "read-train"
    with (folder / "manifest.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))

    @cache
    def whole(reader):
        paths = [folder / row["path"] for row in rows if row["speaker"] == str(reader)]
        return np.concatenate([read_audio(path, rate=RATE) for path in paths[:7]])

    return lambda reader, seconds, skip=0: whole(reader)[skip * RATE : (skip + seconds) * RATE]


@pytest.fixture(scope="session")
def show(corpus):
    """`show(start, end)`: part of the first show."""
    return lambda start, end: read_audio(
        corpus / "radio" / "show-1.opus", rate=RATE, start=start, end=end
    )
