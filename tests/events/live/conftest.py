import json
import signal
import socket
import sys
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from pythonosc.osc_message import OscMessage

from earmark.audio import write_audio
from earmark.events.live import microphone


class PortAudioError(Exception):
    pass


class Studio:
    """Stands in for sounddevice. `script` is run on the audio thread, and calls `play`."""

    PortAudioError = PortAudioError

    def __init__(self):
        self.devices = [self.device("Built-in Microphone")]
        self.default = SimpleNamespace(device=(0, -1))
        self.script = lambda: None
        self.opened = self.closed = None
        self.now = 100.0

    @staticmethod
    def device(name, n_channels=1, *, rate=48000, offers=48000, host=0):
        return {
            "name": name,
            "max_input_channels": n_channels,
            "default_samplerate": float(rate),
            "hostapi": host,
            "offers": offers,
        }

    def query_devices(self):
        return self.devices

    def query_hostapis(self, index):
        return {"name": ["ALSA", "JACK"][index]}

    def InputStream(self, *, device, samplerate, channels, callback, **_):
        if samplerate != self.devices[device]["offers"]:
            raise PortAudioError("Invalid sample rate", -9997)
        self.opened = SimpleNamespace(device=device, rate=samplerate, channels=channels)
        self._callback = callback
        return self

    def start(self):
        self.thread = threading.Thread(target=self.script, daemon=True)
        self.thread.start()

    def close(self):
        self.closed = True

    def play(self, samples, *, overflow=False, late_s=0.0):
        """Deliver samples in one buffer that is used again, as PortAudio does."""
        buffer = np.empty((240, self.opened.channels), np.float32)
        for first in range(0, len(samples), 240):
            part = samples[first : first + 240].reshape(-1, self.opened.channels)
            buffer[: len(part)] = part
            self.now += len(part) / self.opened.rate
            self.late_s = max(late_s - first / self.opened.rate, 0)
            status = SimpleNamespace(input_overflow=overflow and not first)
            self._callback(buffer[: len(part)], len(part), None, status)

    def interrupt(self, number):
        """Raise a signal, once the command is ready for it."""
        for _ in range(1000):
            if callable(signal.getsignal(signal.SIGTERM)):
                return signal.raise_signal(number)
            time.sleep(0.01)


@pytest.fixture
def studio(monkeypatch):
    studio = Studio()
    monkeypatch.setitem(sys.modules, "sounddevice", studio)
    monkeypatch.setattr(microphone, "perf_counter", lambda: studio.now + studio.late_s)
    return studio


class Patch:
    """A program that receives OSC."""

    def __init__(self, link):
        link.bind(("127.0.0.1", 0))
        self.link, self.port = link, link.getsockname()[1]

    def packets(self):
        self.link.setblocking(False)
        while True:
            try:
                yield self.link.recv(1 << 16)
            except BlockingIOError:
                return

    def messages(self):
        return [(m.address, *m.params) for m in map(OscMessage, self.packets())]

    def expect(self, name):
        self.link.settimeout(120)
        while (message := OscMessage(self.link.recv(1 << 16))).address != f"/earmark/{name}":
            assert message.address != "/earmark/error", message.params
        return message.params


@pytest.fixture
def patch():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        yield Patch(link)


@pytest.fixture
def free_port():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        return Patch(link).port


@pytest.fixture(scope="package")
def show(events, concert, tmp_path_factory):
    """A saved model and concert, and the cues that a listener gives for them."""
    folder = tmp_path_factory.mktemp("show")
    samples = (np.round(concert[0] * 32768) / 32768).astype(np.float32)
    events.save(folder / "my.earmark")
    write_audio(samples, folder / "concert.wav", rate=48000)
    listener = events.listener(48000, 0.05)
    cues = listener.push(samples) + listener.finish()
    assert sum(cue.kind == "begin" for cue in cues) >= 6

    def read(text):
        return [(c["kind"], c["label"], c["time"]) for c in map(json.loads, text.splitlines())]

    return SimpleNamespace(
        model=folder / "my.earmark",
        audio=folder / "concert.wav",
        samples=samples,
        played=concert[1],
        cues=[(cue.kind, cue.label, round(cue.time, 4)) for cue in cues],
        read=read,
    )
