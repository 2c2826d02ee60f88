#!/usr/bin/env bash
# Installs the OpenTelemetry Collector, Prometheus, VictoriaMetrics and Jaeger for the tests, in the
# user's cache. Needs Debian and micromamba. What is already there is skipped.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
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

conda_env() {
  CONDA_PKGS_DIRS=$scratch/conda micromamba create -q -y -p "$scratch/$1" -c conda-forge "$2"
}

# Each of these leaves its program at $scratch/program.

# compile NAME PACKAGE: the Go program in that folder, against the sources in that Debian package.
compile() {
  local gopath=$scratch/go-libs/usr/share/gocode debs=$scratch/apt-sid/archives deb version
  [[ -x $scratch/go/bin/go ]] || conda_env go 'go-nocgo>=1.26'
  suite_apt sid install --download-only --no-install-recommends "$2"
  version=$(dpkg-deb -f "$debs/$2"_*.deb Version)
  for deb in "$debs"/golang-*.deb; do dpkg-deb -x "$deb" "$scratch/go-libs"; done
  rm "$debs"/golang-*.deb
  cp -r "$here/$1" "$gopath/src/testbed-$1"
  env -u GOROOT GO111MODULE=off GOPATH="$gopath" GOCACHE="$scratch/go-cache" GOFLAGS= \
    GOTOOLCHAIN=local GOPROXY=off CGO_ENABLED=0 XDG_CONFIG_HOME="$scratch/go-config" \
    "$scratch/go/bin/go" build -ldflags "-s -w -X main.version=$version" \
    -o "$scratch/program" "testbed-$1"
}

# Debian has the Collector's components as Go sources, and no program made of them.
make_otelcol() { compile otelcol golang-opentelemetry-collector-dev; }
make_otlp-names() { compile otlp-names golang-github-prometheus-otlptranslator-dev; }

# from_debian SUITE NAME: the program of the package with the same name.
from_debian() {
  cd "$scratch"
  suite_apt "$1" download "$2"
  dpkg-deb -x "$2"_*.deb "$2"
  cp "$2/usr/bin/$2" program
  ./program --version # It may need a newer C library than this machine's.
}

make_victoria-metrics() { from_debian trixie victoria-metrics; }

# Only sid has Prometheus 3.
make_prometheus() { from_debian sid prometheus; }
make_promtool() { from_debian sid promtool; }

make_jaeger-all-in-one() {
  conda_env jaeger jaeger-all-in-one
  cp "$scratch/jaeger/bin/jaeger-all-in-one" "$scratch/program"
}

(($# == 0)) || die "usage: install.sh"
mkdir -p "$cache/bin"
exec 9>"$cache/lock"
flock 9

wanted=()
for program in victoria-metrics prometheus promtool jaeger-all-in-one otelcol otlp-names; do
  [[ -x $cache/bin/$program ]] || wanted+=("$program")
done
((${#wanted[@]})) || exit 0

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
for program in "${wanted[@]}"; do
  say "installing $program"
  # A background subshell keeps `set -e` in force while its status is tested.
  ("make_$program") >"$cache/install.log" 2>&1 9>&- &
  wait $! || { tail -n 30 "$cache/install.log" >&2; die "$program failed: see $cache/install.log"; }
  mv "$scratch/program" "$cache/bin/$program"
done
say "installed in $SECONDS s"
