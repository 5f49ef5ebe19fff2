import numpy as np
import pytest

from earmark import Timeline
from earmark.errors import InputError
from earmark.frontend import Clock, Frames

FRAMES = Frames(np.arange(20, dtype=np.float32).reshape(10, 2), Clock(100, 10), ("a", "b"), 0.95)


def test_paths_and_timelines_are_inverses():
    timeline = Timeline([(0.1, 0.3, "x"), (0.3, 0.5, "y"), (0.8, 0.95, "x")])
    path = FRAMES.path(timeline, ["x", "y"])
    assert path.tolist() == [-1, 0, 0, 1, 1, -1, -1, -1, 0, 0]
    assert FRAMES.timeline(path, ["x", "y", None]) == timeline


def test_states_of_one_label_share_a_segment():
    assert FRAMES.timeline([0, 1] * 5, ["x", "x"]) == Timeline([(0, 0.95, "x")])


def test_an_excerpt_keeps_the_clock_of_the_recording():
    excerpt = FRAMES.between(0.3, 0.6)
    assert excerpt["b"].tolist() == [7, 9, 11]
    assert excerpt.timeline([0, 0, 0], ["x"]) == Timeline([(0.3, 0.6, "x")])
    assert excerpt.between(-5, 0.4).select(["b", "a"]).values.tolist() == [[7, 6]]
    assert FRAMES.between(2, 3).timeline([], ["x"]) == Timeline()


def test_mistakes_are_explained():
    with pytest.raises(InputError, match="there are a, b"):
        FRAMES["c"]
    with pytest.raises(InputError, match="there are 10 frames"):
        FRAMES.timeline([0], ["x"])
