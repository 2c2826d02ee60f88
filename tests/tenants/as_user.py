"""Runs Python code as a user with no capability: as_user.py UID CODE [ARGUMENT...].

The interpreter may lie in root's home. So it starts as root, and is root again while it imports.
"""

import importlib._bootstrap as bootstrap
import os
import sys

EVERYONES_GROUP = 100


def become(uid):
    load = bootstrap._find_and_load

    def load_as_root(*arguments):
        before = os.geteuid()
        os.seteuid(0)
        try:
            return load(*arguments)
        finally:
            os.seteuid(before)

    bootstrap._find_and_load = load_as_root
    os.setgroups([])
    os.setgid(EVERYONES_GROUP)
    os.setresuid(uid, uid, 0)
    os.umask(0o077)


if __name__ == "__main__":
    become(int(sys.argv.pop(1)))
    exec(sys.argv.pop(1), {"__name__": "__main__"})
