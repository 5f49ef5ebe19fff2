"""earmark says what happens when in audio."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from earmark.errors import EarmarkError as EarmarkError
    from earmark.errors import EarmarkWarning as EarmarkWarning
    from earmark.frontend import Frames as Frames
    from earmark.frontend import Frontend as Frontend
    from earmark.timeline import Segment as Segment
    from earmark.timeline import Timeline as Timeline

# Names are imported on first use, so that each command starts with only what it needs.
_HOMES = {
    "EarmarkError": "errors",
    "EarmarkWarning": "errors",
    "Frames": "frontend",
    "Frontend": "frontend",
    "Segment": "timeline",
    "Timeline": "timeline",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'earmark' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"earmark.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
