import errno
import socket
import struct

import numpy as np
import pytest
from pythonosc.osc_message_builder import build_msg

from earmark.errors import EarmarkWarning, InputError
from earmark.events import Cue
from earmark.events.live import OscReceiver, OscSender


def test_numpy_scalars_go_out_in_32_bits(patch):
    sender = OscSender([str(patch.port)])
    sender.send_cue(Cue("begin", np.str_("écho"), np.float64(1.5), np.float32(0.25), np.int64(3)))
    sender.close()
    assert list(patch.packets()) == [
        b"/earmark/begin\0\0,sffi\0\0\0\xc3\xa9cho\0\0\0" + struct.pack(">ffi", 0.25, 1.5, 3)
    ]


@pytest.mark.parametrize("form", ["{}", ":{}", "localhost:{}", " 127.0.0.1:{} "])
def test_a_target_without_a_host_is_this_computer(patch, form):
    sender = OscSender([form.format(patch.port), str(patch.port)])
    assert sender.targets == [f"127.0.0.1:{patch.port}"]
    sender.close()


@pytest.mark.parametrize("target", ["", "localhost", "0", "70000", "127.0.0.1", "a:b:9000"])
def test_a_malformed_target_is_refused(target):
    with pytest.raises(InputError, match="PORT or HOST:PORT"):
        OscSender([target])


def test_a_network_fault_is_said_once_and_sending_resumes(patch, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENETUNREACH, "Network is unreachable")

    sender = OscSender([str(patch.port)])
    with monkeypatch.context() as faulty:
        faulty.setattr(socket.socket, "sendto", fail)
        with pytest.warns(EarmarkWarning, match="unreachable"):
            sender.send("one")
        sender.send("two")
    sender.send("three")
    sender.close()
    assert patch.messages() == [("/earmark/three",)]


def test_bundles_are_opened_and_faulty_packets_passed_over(patch):
    def bundle(*elements):
        return b"#bundle\0" + bytes(8) + b"".join(struct.pack(">i", len(e)) + e for e in elements)

    stop, learn = (build_msg(f"/earmark/{name}", []).dgram for name in ("stop", "learn"))
    receiver = OscReceiver(0)
    faulty = [b"", b"hello", b"/\xff\xfe\0", bundle() + struct.pack(">i", -4), bundle() + b"\0"]
    for packet in [*faulty, bundle(bundle(stop), learn)]:
        patch.link.sendto(packet, ("127.0.0.1", receiver.port))
    with pytest.warns(EarmarkWarning, match="not OSC"):
        assert list(receiver.receive()) == [("stop", []), ("learn", [])]
    assert receiver._link.getsockname()[0] == "127.0.0.1"
    receiver.close()


def test_a_port_in_use_is_named(patch):
    with pytest.raises(InputError, match=f"port {patch.port}"):
        OscReceiver(patch.port)
