#!/bin/sh
# shellcheck disable=SC1091
# Loads gputap's hooks into services. systemd runs this at boot, before /run/gputap is mounted, and
# at each daemon-reload. A unit's own Environment= outranks it.
gputap_lib=/usr/local/lib/gputap
[ -r $gputap_lib/load-hooks.sh ] || exit 0
. /usr/local/lib/gputap/load-hooks.sh

show() {
  printf '%s="%s"\n' "$1" "$(printf %s "$2" | sed 's/["\\$`]/\\&/g')"
}
show LD_PRELOAD "$LD_PRELOAD"
show HSA_TOOLS_LIB "$HSA_TOOLS_LIB"
show HSA_TOOLS_ROCPROFILER_V1_TOOLS "$HSA_TOOLS_ROCPROFILER_V1_TOOLS"
show ASAN_OPTIONS "$ASAN_OPTIONS"
show GPUTAP_DIR "${GPUTAP_DIR:-/run/gputap}"
