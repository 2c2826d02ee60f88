"""What runs on the GPU. Each program answers on standard output, and ends when its input does."""

import json


def answer(value):
    """On a line of its own, whatever a library has printed."""
    print(f"\n={json.dumps(value)}", flush=True)
