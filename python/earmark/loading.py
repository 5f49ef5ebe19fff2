"""Opens any file that earmark saved."""

from importlib import import_module
from typing import Any

from earmark.atomic import StrPath
from earmark.storage import Record, load_record

# Each kind of file, and the module and class of its value.
_KINDS = {
    "background": ("broadcast", "Background"),
    "chain": ("models", "Chain"),
    "classifier": ("broadcast", "Classifier"),
    "events": ("events", "Events"),
    "hmm": ("models", "Hmm"),
    "mixtures": ("models", "Mixtures"),
    "speaker space": ("broadcast", "Space"),
    "voices": ("broadcast", "Voices"),
}


def load(path: StrPath) -> Any:
    """Open a saved model, of whichever kind it is."""

    def builder(module: str, name: str) -> Any:
        def build(record: Record) -> Any:
            return getattr(import_module(f"earmark.{module}"), name).from_record(record)

        return build

    return load_record(path, {kind: builder(*home) for kind, home in _KINDS.items()})
