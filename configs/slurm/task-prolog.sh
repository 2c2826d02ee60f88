#!/bin/sh
# shellcheck disable=SC1091,SC2034
# Loads gputap's hooks into every task, on nodes set up by ../systemd/install.sh. In slurm.conf:
#
#   TaskProlog=/etc/slurm/task-prolog.sh
#
# Slurm runs it as the job's user, and gives the task each variable of an "export" line. A task
# fails if this does, or is missing: so put it on every node, with gputap or without. It starts no
# program, since PATH is the job's.

newline='
'

# Slurm would split a value at a newline, and may cut a long one. Such a variable stays as it is.
give() {
  case $2 in *"$newline"*) return ;; esac
  [ ${#2} -gt 2000 ] || printf 'export %s=%s\n' "$1" "$2"
}

# A task inherits the id of the job that submitted its own, so that one goes.
other_attributes() {
  set -f
  IFS=,
  for attribute in ${OTEL_RESOURCE_ATTRIBUTES-}; do
    case $attribute in "" | slurm.job.id=*) ;; *) printf %s, "$attribute" ;; esac
  done
}

(
  [ -k /run/gputap ] && [ -r /usr/local/lib/gputap/load-hooks.sh ] || exit
  gputap_lib=/usr/local/lib/gputap
  . /usr/local/lib/gputap/load-hooks.sh
  give LD_PRELOAD "$LD_PRELOAD"
  give HSA_TOOLS_LIB "$HSA_TOOLS_LIB"
  give HSA_TOOLS_ROCPROFILER_V1_TOOLS "$HSA_TOOLS_ROCPROFILER_V1_TOOLS"
  give ASAN_OPTIONS "$ASAN_OPTIONS"
  give GPUTAP_DIR "${GPUTAP_DIR:-/run/gputap}"
  # The hooks read gputap.job.id and gputap.rank from the innermost launcher, which is srun unless
  # it starts torchrun or the like. This names Slurm's job either way.
  give OTEL_RESOURCE_ATTRIBUTES "$(other_attributes)slurm.job.id=$SLURM_JOB_ID"
) 2>/dev/null
exit 0
