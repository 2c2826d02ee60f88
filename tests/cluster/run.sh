#!/usr/bin/env bash
# Usage: run.sh [PYTEST-ARGUMENT...]
# Builds the images, and runs this suite, or the tests named, inside a cluster of its own.
set -euo pipefail
cd "$(dirname "$0")/../.."
python=${PYTHON:-python}

"$python" -m tests.cluster.images
exec tests/testbed/cluster/with-cluster.sh "$python" -m pytest -o testpaths=tests/cluster "$@"
