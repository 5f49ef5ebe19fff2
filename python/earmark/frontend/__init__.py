"""How samples become frames: descriptors that share one FFT, then deltas and normalisation."""

from earmark.frontend.descriptors import Bands, Cepstra, Correlation, Descriptor, Energy
from earmark.frontend.filters import Filters
from earmark.frontend.frames import Clock, Frames
from earmark.frontend.frontend import Frontend, FrontendStream
from earmark.frontend.stages import Deltas, Normalisation

__all__ = [
    "Bands",
    "Cepstra",
    "Clock",
    "Correlation",
    "Deltas",
    "Descriptor",
    "Energy",
    "Filters",
    "Frames",
    "Frontend",
    "FrontendStream",
    "Normalisation",
]
