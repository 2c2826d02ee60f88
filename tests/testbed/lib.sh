# shellcheck shell=bash
# Sourced by the test bed's scripts: where things are installed, and how they are fetched.
testbed=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/gputap/testbed

say() { printf 'testbed: %s\n' "$*" >&2; }
die() { say "$*"; exit 1; }

# The mirror that this machine's apt uses for Debian.
debian_mirror() {
  # shellcheck disable=SC2016
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# suite_apt SUITE ARG...: apt-get for another Debian suite, with its own sources, lists and cache.
suite_apt() {
  local suite=$1 dir=$scratch/apt-$1
  shift
  local apt=(apt-get -qq -y -o APT::Sandbox::User=root -o Acquire::Retries=3
    -o "Dir::Etc::SourceList=$dir/sources.list" -o "Dir::Etc::SourceParts=$dir/none"
    -o "Dir::State::Lists=$dir/lists" -o "Dir::State::status=$dir/status" -o "Dir::Cache=$dir"
    -o Debug::NoLocking=true)
  mkdir -p "$dir"/{none,lists/partial,archives/partial}
  : >"$dir/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
    >"$dir/sources.list"
  [[ -e $dir/updated ]] || "${apt[@]}" --error-on=any update
  : >"$dir/updated"
  "${apt[@]}" "$@"
}

# conda_env DIR SPEC...
conda_env() {
  CONDA_PKGS_DIRS=$scratch/conda micromamba create -q -y -p "$1" -c conda-forge "${@:2}"
}

# install_missing DIR NAME...: for each NAME that DIR lacks, make_NAME leaves it at $scratch/made.
install_missing() {
  local dir=$1 name wanted=()
  mkdir -p "$dir"
  exec 9>"$cache/lock"
  flock 9
  for name in "${@:2}"; do [[ -e $dir/$name ]] || wanted+=("$name"); done
  ((${#wanted[@]})) || return 0

  command -v micromamba >/dev/null ||
    die "micromamba is not on PATH; see https://mamba.readthedocs.io for how to install it"
  command -v apt-get >/dev/null || die "this needs Debian's apt; run it in a Debian container"
  mirror=$(debian_mirror)
  if [[ -z $mirror && $EUID == 0 ]]; then
    apt-get -o DPkg::Lock::Timeout=600 -qq update
    mirror=$(debian_mirror)
  fi
  [[ -n $mirror ]] || die "apt knows no Debian mirror; on Debian, run 'sudo apt-get update' first"

  scratch=$(mktemp -d "$cache/scratch.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
  for name in "${wanted[@]}"; do
    say "installing $name"
    # A background subshell keeps `set -e` in force while its status is tested.
    ("make_$name") >"$cache/install.log" 2>&1 9>&- &
    wait $! || { tail -n 30 "$cache/install.log" >&2; die "$name failed: see $cache/install.log"; }
    mv "$scratch/made" "$dir/$name"
  done
  say "installed in $SECONDS s"
}
