#!/usr/bin/env bash
# Installs `opentelemetry-instrument` and the SDK's exporter in the user's cache. They stay out of
# the project's environment, since they pin an SDK of their own, as an application does.
set -euo pipefail
folder=${XDG_CACHE_HOME:-$HOME/.cache}/gputap/testbed/application
[[ -d $folder ]] && exit 0
"${PYTHON:-python3}" -m pip install --quiet --target "$folder.$$" \
    opentelemetry-distro==0.67b1 opentelemetry-exporter-otlp-proto-http==1.46.1
mv -T "$folder.$$" "$folder"
