"""Usage: mischief.py KIND. In a pod: starts `train`, and spoils the pod's own folder beside it."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from random import Random


def truncate(segment):
    with segment.open("r+b") as file:
        for size in (1 << 16, 100, 0):
            file.truncate(size)
            time.sleep(0.5)


def corrupt(segment):
    """From the end to the start, so that the collector goes on reading for a while."""
    noise = Random(1).randbytes(1 << 18)
    with segment.open("r+b", buffering=0) as file:
        for at in range(segment.stat().st_size - len(noise), -1, -len(noise)):
            os.pwrite(file.fileno(), noise, at)
            time.sleep(0.05)


def litter(segment):
    user, top = segment.parent, segment.parents[1]
    names = (user / f"{number:032x}.seg" for number in count())
    os.mkfifo(next(names))
    os.mkfifo(top / "1")
    next(names).mkdir()
    socket.socket(socket.AF_UNIX).bind(str(next(names)))
    next(names).symlink_to("/dev/zero")
    next(names).symlink_to("../../pod.json")
    (top / "2").symlink_to("../..")  # To the collector, that is every pod's folder.
    (top / "3").symlink_to("3")
    (top / "4").mkdir(0)
    with next(names).open("wb") as sparse:
        sparse.truncate(1 << 40)
    with suppress(OSError), (top / "large").open("wb", buffering=0) as large:
        for _ in range(1024):
            large.write(bytes(1 << 20))
    with suppress(OSError):
        for _ in range(100_000):
            next(names).touch()
    room = os.statvfs(top)
    print(f"{room.f_bavail} blocks and {room.f_favail} files left")


if __name__ == "__main__":
    train = subprocess.Popen(["train", "3600", "1"], stdout=subprocess.PIPE)
    train.stdout.readline()
    time.sleep(2)  # For the collector to open the segment.
    (own,) = Path(os.environ["GPUTAP_DIR"]).glob("*/*.seg")
    {"truncate": truncate, "corrupt": corrupt, "litter": litter}[sys.argv[1]](own)
    time.sleep(2)
    train.kill()
