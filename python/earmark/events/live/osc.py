"""Open Sound Control over UDP. Neither sending nor receiving ever waits."""

import re
import socket
import struct
import warnings
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

from pythonosc.osc_message import OscMessage, ParseError
from pythonosc.osc_message_builder import OscMessageBuilder

from earmark.errors import EarmarkWarning, InputError
from earmark.events.listener import Cue

LOOPBACK = "127.0.0.1"
PREFIX = "/earmark/"

_TARGET = re.compile(r"(?:\[(?P<ipv6>.+)\]:|(?P<host>[^:]*):)?(?P<port>[0-9]{1,5})")
_BUNDLE = b"#bundle\0"
_MOST_PACKETS = 16  # read at a time, so that a flood cannot keep the sound waiting


class OscSender:
    """Sends to each of `targets`: `"PORT"` on this computer, or `"HOST:PORT"`."""

    def __init__(self, targets: Iterable[str]) -> None:
        self._routes: dict[str, tuple[socket.socket, Any]] = {}
        self._failing: set[str] = set()
        for family, address in dict.fromkeys(map(_resolve, targets)):
            link = socket.socket(family, socket.SOCK_DGRAM)
            link.setblocking(False)
            host = f"[{address[0]}]" if family == socket.AF_INET6 else address[0]
            self._routes[f"{host}:{address[1]}"] = link, address

    @property
    def targets(self) -> list[str]:
        return list(self._routes)

    def send(self, name: str, *values: str | float) -> None:
        """Send `/earmark/name`, in the types that every program reads: string, int32, float32."""
        if not self._routes:
            return
        builder = OscMessageBuilder(PREFIX + name)
        for value in values:
            if isinstance(value, str):
                builder.add_arg(value.replace("\0", "").encode(errors="replace").decode(), "s")
            elif isinstance(value, Integral):
                builder.add_arg(int(value), "i")
            else:
                builder.add_arg(float(value), "f")
        packet = builder.build().dgram
        for target, (link, address) in self._routes.items():
            try:
                link.sendto(packet, address)
                self._failing.discard(target)
            except OSError as error:  # The show goes on, and the network may come back.
                if target not in self._failing:
                    self._failing.add(target)
                    message = f"OSC does not reach {target}: {error.strerror}"
                    warnings.warn(message, EarmarkWarning, stacklevel=2)

    def send_cue(self, cue: Cue) -> None:
        position = -1 if cue.position is None else cue.position
        self.send(cue.kind, cue.label, float(cue.confidence), float(cue.time), position)

    def close(self) -> None:
        for link, _ in self._routes.values():
            link.close()


def _resolve(target: str) -> tuple[socket.AddressFamily, Any]:
    parts = _TARGET.fullmatch(target.strip())
    if not parts or not 0 < int(parts["port"]) < 65536:
        raise InputError(f"OSC goes to PORT or HOST:PORT, such as {LOOPBACK}:9000, not {target!r}")
    host = parts["ipv6"] or parts["host"] or LOOPBACK
    try:
        found = socket.getaddrinfo(host, int(parts["port"]), type=socket.SOCK_DGRAM)
    except (OSError, UnicodeError):
        raise InputError(f"OSC cannot go to {target}: no computer has that name") from None
    # "localhost" is often IPv6 first, where most music programs do not listen.
    family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    return family, address


class OscReceiver:
    """Takes messages from programs on this computer only. Port 0 picks a free one."""

    def __init__(self, port: int) -> None:
        self._link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._link.setblocking(False)
        try:
            self._link.bind((LOOPBACK, port))
        except OSError as error:
            self._link.close()
            raise InputError(f"cannot receive OSC on port {port}: {error.strerror}") from None
        self.port: int = self._link.getsockname()[1]

    def receive(self) -> Iterator[tuple[str, list[Any]]]:
        """The name after `/earmark/`, and the values, of each message that is waiting."""
        for _ in range(_MOST_PACKETS):
            try:
                packet = self._link.recv(1 << 16)
            except BlockingIOError:
                return
            try:
                messages = list(_unpack(packet))
            except (ParseError, UnicodeError, struct.error):
                warnings.warn("ignoring a packet that is not OSC", EarmarkWarning, stacklevel=2)
                continue
            for message in messages:
                yield message.address.removeprefix(PREFIX), message.params

    def close(self) -> None:
        self._link.close()


def _unpack(packet: bytes) -> Iterator[OscMessage]:
    """python-osc's own reader of bundles loops for ever on a negative size."""
    pending = [packet]
    while pending:
        if not (packet := pending.pop()).startswith(_BUNDLE):
            yield OscMessage(packet)
            continue
        elements, at = [], len(_BUNDLE) + 8  # past the time tag
        while at < len(packet):
            (size,) = struct.unpack_from(">I", packet, at)
            elements.append(packet[at + 4 : at + 4 + size])
            at += 4 + size
        pending += reversed(elements)
