"""Optional dependencies, imported where they are needed."""

from importlib import import_module
from types import ModuleType

from earmark.errors import MissingExtraError


def require(module: str, *, extra: str) -> ModuleType:
    """Import `module`, or say which of earmark's extras provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs {module}: install earmark's '{extra}' extra, "
            f'with pip install ".[{extra}]" in its checkout'
        ) from error
