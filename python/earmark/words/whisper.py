"""Whisper, through faster-whisper, as a recogniser. It hears only the spans that it is given."""

from pathlib import Path
from typing import Any

from earmark.atomic import StrPath
from earmark.audio import Source, read_audio
from earmark.errors import InputError
from earmark.extras import require
from earmark.frontend import Frontend
from earmark.timeline import Segment, Timeline
from earmark.words.utterances import spoken, utterances

_RATE = 16000


def is_whisper(model: StrPath) -> bool:
    """Whether `model` is a converted Whisper folder, or a name such as `whisper-small`."""
    if Path(model).is_dir():
        return Path(model, "model.bin").exists() or Path(model, "preprocessor_config.json").exists()
    return isinstance(model, str) and "whisper" in Path(model).name.lower()


class Whisper:
    """Words keep Whisper's capitals and punctuation.

    `model` is `whisper-SIZE`, a faster-whisper repository on Hugging Face, or a converted folder.
    Without `language`, that of each recording's longest utterance is taken for all of it.
    """

    def __init__(self, model: StrPath, language: str | None = None) -> None:
        self.language, name = language, str(model)
        if not Path(model).is_dir():
            name = name.removeprefix("openai/").removeprefix("whisper-")
        elif not Path(model, "model.bin").exists():
            raise InputError(f"{model}: convert it with ct2-transformers-converter first")
        library = require("faster_whisper", extra="whisper")
        try:
            self._model: Any = library.WhisperModel(name, "cpu", compute_type="int8", cpu_threads=1)
        except Exception as error:  # The hub's and the runtime's errors share no base.
            reason = str(error).strip().partition("\n")[0]
            raise InputError(f"{model}: cannot load this Whisper model: {reason}") from error
        if language and language not in self._model.supported_languages:
            raise InputError(f"{model}: does not know the language {language!r}")

    def transcribe(
        self, source: Source, spans: Timeline | None = None, *, source_rate: int | None = None
    ) -> Timeline:
        cepstra = Frontend.sphinx().frames(source, source_rate=source_rate)
        language, words = self.language, list[Segment]()
        for span in sorted(utterances(spans, cepstra), key=lambda span: -span.duration):
            samples = read_audio(
                source, rate=_RATE, source_rate=source_rate, start=span.start, end=span.end
            )
            if not samples.any():  # Whisper invents words for digital silence.
                continue
            phrases, found = self._model.transcribe(
                samples, language, temperature=0.0, word_timestamps=True
            )
            language = found.language
            for word in (word for phrase in phrases for word in phrase.words):
                start, end = (min(span.start + t, span.end) for t in (word.start, word.end))
                if label := word.word.strip():
                    words.append(spoken(span, start, end, label, word.probability))
        return Timeline(words)
