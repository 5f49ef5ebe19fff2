"""The share of one core that `earmark listen` takes, with the meter and OSC on. Linux only.

python benches/listen.py MODEL [OPTIONS OF LISTEN]
"""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

WARM_UP_S, MEASURED_S = 3, 25


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    screen, terminal = os.openpty()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as patch:
        patch.bind(("127.0.0.1", 0))
        command = [sys.executable, "-m", "earmark", "listen", *sys.argv[1:]]
        command += ["--osc", str(patch.getsockname()[1])]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal) as process:
            os.close(terminal)

            def watch(seconds: float) -> tuple[float, float]:
                until = time.monotonic() + seconds
                while time.monotonic() < until:
                    os.read(screen, 1 << 16)
                return cpu_seconds(process.pid), time.monotonic()

            os.read(screen, 1)
            (cpu_before, before), (cpu_after, after) = watch(WARM_UP_S), watch(MEASURED_S)
            process.terminate()
            process.wait()
            summary = os.read(screen, 1 << 16).decode().partition("Heard")[2].splitlines()[0]
    print(f"{(cpu_after - cpu_before) / (after - before):.1%} of one core. Heard{summary}")


if __name__ == "__main__":
    main()
