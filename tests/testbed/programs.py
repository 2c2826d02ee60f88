"""Starts the test bed's programs on loopback, and waits for them."""

import atexit
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from tests.support.needs import WITH_MICROMAMBA, missing

# This must agree with install.sh.
BIN = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gputap/testbed/bin")


def installed(program):
    if not (BIN / program).exists():
        missing(f"needs {program}: {WITH_MICROMAMBA}, run tests/testbed/install.sh")
    return BIN / program


def eventually(probe, expected=True, timeout_s=30):
    """Stores take a moment to show what they were sent."""
    deadline = time.monotonic() + timeout_s
    while (found := probe()) != expected and time.monotonic() < deadline:
        time.sleep(0.1)
    assert found == expected, f"expected {expected!r}, found {found!r}"


def get(url, **query):
    with build_opener(ProxyHandler({})).open(f"{url}?{urlencode(query)}", timeout=10) as response:
        return response.read()


def free_addresses(count):
    """Each refuses connections until a server takes it, and is given to nobody else meanwhile."""
    return [_reserve() for _ in range(count)]


@contextmanager
def running(program, arguments, directory, addresses, environment=None):
    """Enters once it listens at each of `addresses`. Its log goes in `directory`."""
    command = [installed(program), *arguments]
    directory.mkdir(parents=True, exist_ok=True)
    log = directory / f"{program}.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command, env=environment or {}, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )

    def listening():
        assert process.poll() is None, f"{program} has ended: {log.read_text()[-2000:]}"
        return [address for address in addresses if _accepts(address)]

    try:
        eventually(listening, list(addresses), timeout_s=60)
        yield process
    finally:
        process.kill()
        process.wait()


def _reserve():
    """Linux gives a bound port to no one by chance, but a server with SO_REUSEADDR may ask."""
    held = socket.socket()
    atexit.register(held.close)
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    held.bind(("127.0.0.1", 0))
    return f"127.0.0.1:{held.getsockname()[1]}"


def _accepts(address):
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0
