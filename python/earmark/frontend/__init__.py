"""How samples become frames: descriptors that share one FFT, then deltas and normalisation."""

from earmark.frontend.descriptors import (
    Bands,
    Cepstra,
    Contrast,
    Correlation,
    Descriptor,
    Energy,
    Flux,
    Glide,
    Modulation,
    Pitch,
    Rise,
    Shape,
    Waveform,
)
from earmark.frontend.filters import Filters
from earmark.frontend.frames import Clock, Frames
from earmark.frontend.frontend import Frontend, FrontendStream
from earmark.frontend.resampling import Resampler
from earmark.frontend.stages import Deltas, Normalisation

__all__ = [
    "Bands",
    "Cepstra",
    "Clock",
    "Contrast",
    "Correlation",
    "Deltas",
    "Descriptor",
    "Energy",
    "Filters",
    "Flux",
    "Frames",
    "Frontend",
    "FrontendStream",
    "Glide",
    "Modulation",
    "Normalisation",
    "Pitch",
    "Resampler",
    "Rise",
    "Shape",
    "Waveform",
]
