#!/usr/bin/env bash
# Installs the OpenTelemetry Collector, Prometheus, VictoriaMetrics, Jaeger and Helm for the tests,
# in the user's cache. Needs Debian and micromamba. What is already there is skipped.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# Each of these leaves its program at $scratch/made.

# compile NAME PACKAGE: the Go program in that folder, against the sources in that Debian package.
compile() {
  local gopath=$scratch/go-libs/usr/share/gocode debs=$scratch/apt-sid/archives deb version
  [[ -x $scratch/go/bin/go ]] || conda_env "$scratch/go" 'go-nocgo>=1.26'
  suite_apt sid install --download-only --no-install-recommends "$2"
  version=$(dpkg-deb -f "$debs/$2"_*.deb Version)
  for deb in "$debs"/golang-*.deb; do dpkg-deb -x "$deb" "$scratch/go-libs"; done
  rm "$debs"/golang-*.deb
  cp -r "$testbed/$1" "$gopath/src/testbed-$1"
  env -u GOROOT GO111MODULE=off GOPATH="$gopath" GOCACHE="$scratch/go-cache" GOFLAGS= \
    GOTOOLCHAIN=local GOPROXY=off CGO_ENABLED=0 XDG_CONFIG_HOME="$scratch/go-config" \
    "$scratch/go/bin/go" build -ldflags "-s -w -X main.version=$version" \
    -o "$scratch/made" "testbed-$1"
}

# Debian has the Collector's components as Go sources, and no program made of them.
make_otelcol() { compile otelcol golang-opentelemetry-collector-dev; }
make_otlp-names() { compile otlp-names golang-github-prometheus-otlptranslator-dev; }

# from_debian SUITE NAME: the program of the package with the same name.
from_debian() {
  cd "$scratch"
  suite_apt "$1" download "$2"
  dpkg-deb -x "$2"_*.deb "$2"
  cp "$2/usr/bin/$2" made
  ./made --version # It may need a newer C library than this machine's.
}

make_victoria-metrics() { from_debian trixie victoria-metrics; }

# Only sid has Prometheus 3.
make_prometheus() { from_debian sid prometheus; }
make_promtool() { from_debian sid promtool; }

make_jaeger-all-in-one() {
  conda_env "$scratch/jaeger" jaeger-all-in-one
  cp "$scratch/jaeger/bin/jaeger-all-in-one" "$scratch/made"
}

make_helm() {
  conda_env "$scratch/helm" kubernetes-helm=4.2
  cp "$scratch/helm/bin/helm" "$scratch/made"
}

(($# == 0)) || die "usage: install.sh"
install_missing "$cache/bin" \
  victoria-metrics prometheus promtool jaeger-all-in-one otelcol otlp-names helm
