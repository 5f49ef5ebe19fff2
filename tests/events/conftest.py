import pytest

from earmark.events import Takes, learn, synthetic


@pytest.fixture(scope="package")
def takes():
    return Takes.cut(*synthetic.play(synthetic.SOUNDS * 5, 48000), source_rate=48000)


@pytest.fixture(scope="package")
def events(takes):
    return learn(takes)


@pytest.fixture(scope="package")
def concert():
    """Samples at 48 kHz, and what they hold. One click follows another."""
    order = ["trill", "click", "click", "pluck", "glissando", "pluck", "click", "trill"]
    return synthetic.play(order, 48000, pause_s=0.15, seed=1)
