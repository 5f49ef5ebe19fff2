import signal
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from earmark import _core
from earmark.cli import main
from earmark.errors import EarmarkWarning

CORPUS = Path(__file__).parents[2] / "shared" / "corpus"

# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus():
    if not CORPUS.is_dir():
        pytest.skip("needs the corpus of public recordings in ../shared/corpus")
    return CORPUS


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    """Run the test once on each instruction set of this processor."""
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set(_core.instruction_sets()[0])


@pytest.fixture
def cli(capsys):
    """Run the command line in this process, and return its status, `out` and `err`."""

    def run(*arguments):
        with warnings.catch_warnings():
            warnings.simplefilter("always", EarmarkWarning)
            with pytest.raises(SystemExit) as stop:
                main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run
