"""The shipped examples in the real programs, with only their ports changed."""

import os
import queue
import shutil
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from earmark.events.live import OscReceiver

EXAMPLES = Path(__file__).parents[3] / "examples"


@contextmanager
def running(*command, **options):
    """Yield a function that waits for the next line to begin with some text."""
    lines = queue.SimpleQueue()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes, **options) as process:
        reader = threading.Thread(target=lambda: [lines.put(line) for line in process.stdout])
        reader.start()

        def line_with(start):
            while not (line := lines.get(timeout=60)).startswith(start):
                assert "error" not in line.lower()
            return line.split()

        try:
            yield line_with
        finally:
            process.kill()
            reader.join()


def check_cues(cli, show, port, line_with):
    assert cli("listen", show.model, "--input", show.audio, "--osc", port).status == 0
    for kind, label, time in show.cues:
        if kind != "guess":
            words = line_with(("begin:", "end:"))
            assert words[:2] == [f"{kind}:", label]
            assert kind == "end" or float(words[3]) == pytest.approx(time, abs=1e-3)


@pytest.mark.skipif(not shutil.which("pd"), reason="needs Pure Data")
def test_pure_data_receives_cues_and_teaches(cli, show, tmp_path, free_port):
    receiver = OscReceiver(0)
    text = (EXAMPLES / "earmark.pd").read_text().replace("listen 9000", f"listen {free_port}")
    text = text.replace("127.0.0.1 9001", f"127.0.0.1 {receiver.port}")
    text += "#X obj 0 0 print beep;\n#X connect 8 0 38 0;\n"
    text += "#X obj 0 0 receive ready;\n#X obj 0 0 print ready;\n#X connect 39 0 40 0;\n"
    (tmp_path / "earmark.pd").write_text(text)
    orders = [f"earmark-teach {order}" for order in ("record pluck", "record 2", "stop", "learn")]
    flags = ["-nogui", "-noaudio", "-nomidi", "-noprefs", "-nrt", "-stderr"]
    sent = ";".join([*orders, "ready bang"])
    with running("pd", *flags, "-open", tmp_path / "earmark.pd", "-send", sent) as line_with:
        line_with("ready")
        heard = list(receiver.receive())
        assert heard == [("record", ["pluck"]), ("record", [2.0]), ("stop", []), ("learn", [])]
        check_cues(cli, show, free_port, line_with)
        cli("listen", show.model, "--input", show.audio, "--osc", free_port, "--latency", 0.3)
        assert line_with("beep") == ["beep:", "660"]
    receiver.close()


@pytest.mark.skipif(not shutil.which("sclang"), reason="needs SuperCollider")
def test_supercollider_receives_cues(cli, show, free_port):
    text = (EXAMPLES / "earmark.scd").read_text().replace("= 9000", f"= {free_port}")
    with tempfile.TemporaryDirectory() as home:
        (example := Path(home, "earmark.scd")).write_text(text)
        options = {"cwd": home, "env": os.environ | {"QT_QPA_PLATFORM": "offscreen", "HOME": home}}
        if os.name == "posix" and os.geteuid() == 0:  # sclang runs only as an ordinary user.
            options["user"] = "nobody"
            shutil.chown(home, "nobody")
        with running(shutil.which("sclang"), example, **options) as line_with:
            line_with("Waiting for cues")
            check_cues(cli, show, free_port, line_with)
