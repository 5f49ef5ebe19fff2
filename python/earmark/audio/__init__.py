"""Audio in and out: any file, array or pipe, as mono float32 at the rate asked for."""

from earmark.audio.channels import to_mono
from earmark.audio.files import AUDIO_SUFFIXES, audio_files, write_audio
from earmark.audio.reading import AudioInfo, Source, audio_info, read_audio, read_blocks

__all__ = [
    "AUDIO_SUFFIXES",
    "AudioInfo",
    "Source",
    "audio_files",
    "audio_info",
    "read_audio",
    "read_blocks",
    "to_mono",
    "write_audio",
]
