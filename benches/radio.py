"""Time the whole index beside silero-vad finding speech alone, from one WAV file on one core.

    pip install --no-deps silero-vad && pip install onnxruntime
    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benches/radio.py show.wav [--speakers VOICES]

silero-vad runs its ONNX sequence model, its fastest, and stops at frame probabilities. Both read
the file. Neither is timed while it loads its models.
"""

import argparse
import statistics
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile

import earmark
from earmark.broadcast.spans import is_speech

RATE, HOP, CONTEXT, FRAMES_A_CALL = 16000, 512, 64, 512


class Silero:
    def __init__(self) -> None:
        package = Path(find_spec("silero_vad").origin).parent  # Importing it would need torch.
        options = onnxruntime.SessionOptions()
        options.inter_op_num_threads = options.intra_op_num_threads = 1
        model = package / "data" / "silero_vad_16k_sequence.onnx"
        self.session = onnxruntime.InferenceSession(model, options)

    def __call__(self, path: Path) -> np.ndarray:
        samples, _ = soundfile.read(path, dtype="float32")
        padded = np.pad(samples, (CONTEXT, HOP))
        frames = np.lib.stride_tricks.sliding_window_view(padded, CONTEXT + HOP)[::HOP]
        hidden = cell = np.zeros((1, 1, 128), np.float32)
        parts = []
        for first in range(0, len(frames), FRAMES_A_CALL):
            inputs = {"input": frames[first : first + FRAMES_A_CALL].copy(), "h": hidden, "c": cell}
            part, hidden, cell = self.session.run(["speech_probs", "hn", "cn"], inputs)
            parts.append(part.ravel())
        return np.concatenate(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", type=Path, help="a mono WAV file at 16 kHz")
    parser.add_argument("--speakers", type=Path)
    parser.add_argument("--models", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    info = soundfile.info(arguments.audio)
    if (info.samplerate, info.channels) != (RATE, 1):
        parser.error("the file must be mono, at 16 kHz")
    jobs = {
        "earmark": earmark.Indexer(speakers=arguments.speakers, models=arguments.models),
        "silero-vad": Silero(),
    }

    index, probabilities = (job(arguments.audio) for job in jobs.values())
    ours = np.zeros(len(probabilities), bool)
    for segment in index.tiers["classes"]:
        span = slice(round(segment.start * RATE / HOP), round(segment.end * RATE / HOP))
        ours[span] = is_speech(segment.label)
    print(f"earmark finds {ours[probabilities > 0.5].mean():.1%} of silero-vad's speech")

    times = {name: [] for name in jobs}
    for _ in range(arguments.repeats):
        for name, job in jobs.items():
            start = time.process_time()
            job(arguments.audio)
            times[name].append(time.process_time() - start)
    for name, runs in times.items():
        median = statistics.median(runs)
        print(
            f"{name:11} {median:.3f} s ({min(runs):.3f} to {max(runs):.3f}), "
            f"{info.duration / median:.0f}x real time"
        )
    print(
        f"ratio       {statistics.median(b / a for a, b in zip(*times.values(), strict=True)):.2f}"
    )


if __name__ == "__main__":
    main()
