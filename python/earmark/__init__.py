"""earmark says what happens when in audio."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from earmark.broadcast import Indexer as Indexer
    from earmark.broadcast import Voices as Voices
    from earmark.broadcast import enrol as enrol
    from earmark.broadcast import index as index
    from earmark.errors import EarmarkError as EarmarkError
    from earmark.errors import EarmarkWarning as EarmarkWarning
    from earmark.errors import ImpossibleError as ImpossibleError
    from earmark.errors import InputError as InputError
    from earmark.events import Events as Events
    from earmark.events import learn as learn
    from earmark.frontend import Frames as Frames
    from earmark.frontend import Frontend as Frontend
    from earmark.loading import load as load
    from earmark.models import Chain as Chain
    from earmark.models import Hmm as Hmm
    from earmark.models import Loop as Loop
    from earmark.models import Mixtures as Mixtures
    from earmark.models import Sequences as Sequences
    from earmark.models import Statistics as Statistics
    from earmark.models import forward as forward
    from earmark.models import posteriors as posteriors
    from earmark.models import viterbi as viterbi
    from earmark.timeline import Index as Index
    from earmark.timeline import Segment as Segment
    from earmark.timeline import Timeline as Timeline

# Names are imported on first use, so that each command starts with only what it needs.
_HOMES = {
    "Chain": "models",
    "EarmarkError": "errors",
    "EarmarkWarning": "errors",
    "Events": "events",
    "Frames": "frontend",
    "Frontend": "frontend",
    "Hmm": "models",
    "ImpossibleError": "errors",
    "Index": "timeline",
    "Indexer": "broadcast",
    "InputError": "errors",
    "Loop": "models",
    "Mixtures": "models",
    "Segment": "timeline",
    "Sequences": "models",
    "Statistics": "models",
    "Timeline": "timeline",
    "Voices": "broadcast",
    "enrol": "broadcast",
    "forward": "models",
    "index": "broadcast",
    "learn": "events",
    "load": "loading",
    "posteriors": "models",
    "viterbi": "models",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'earmark' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"earmark.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
