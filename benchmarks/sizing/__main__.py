"""Measures what one GPU sends, and from that what a fleet does. See docs/sizing.md."""

import argparse
import sys

from benchmarks.results import print_heading, print_row
from benchmarks.sizing.recording import record

FLEETS = (100, 1000, 10_000)
GPUS_A_NODE = 8
_AGGREGATION = "OTEL_EXPORTER_OTLP_METRICS_DEFAULT_HISTOGRAM_AGGREGATION"
VARIANTS = {
    "default": {},
    "exponential histograms": {_AGGREGATION: "base2_exponential_bucket_histogram"},
    "fleet profile": {"GPUTAP_PROFILE": "fleet"},
}


def print_flows(title, *flows, has_series=True):
    print_row(
        title,
        f"{sum(flow.items for flow in flows):.0f}" if has_series else "",
        f"{sum(flow.items_per_s for flow in flows):.2f}",
        f"{sum(flow.plain_bytes_per_s for flow in flows):,.0f}",
        f"{sum(flow.sent_bytes_per_s for flow in flows):,.0f}",
    )


def print_fleets(metrics, node, spans):
    def row(title, for_one):
        print_row(title, *(f"{for_one * gpus:,.0f}" for gpus in FLEETS))

    def with_node(flow, figure):
        return getattr(flow, figure) + sum(getattr(own, figure) for own in node) / GPUS_A_NODE

    print_heading("GPUs", *(f"{gpus:,}" for gpus in FLEETS))
    for name in ("default", "fleet profile"):
        row(f"Series, {name}", with_node(metrics[name], "items"))
        row(f"Samples a second, {name}", with_node(metrics[name], "items_per_s"))
        row(f"Metrics in kB/s, {name}", with_node(metrics[name], "sent_bytes_per_s") / 1000)
    row("Spans a second", spans.items_per_s)
    row("Spans in kB/s", spans.sent_bytes_per_s / 1000)
    row("Spans in GB a day, before compression", spans.plain_bytes_per_s * 86400 / 1e9)


def print_gateways(metrics, spans, seconds):
    from benchmarks.sizing.gateway import measure  # Only this needs the test bed.

    print_heading("One gateway", *(f"{gpus:,} GPUs" for gpus in FLEETS))
    for title, flows in {
        "Default metrics and spans": {"metrics": metrics["default"], "traces": spans},
        "Default metrics alone": {"metrics": metrics["default"]},
        "Fleet profile alone": {"metrics": metrics["fleet profile"]},
    }.items():
        cells = [
            f"{cores:.3f} cores, {mib:.0f} MiB" + (f" (at {pace:.0%} pace)" if pace < 0.95 else "")
            for cores, mib, pace in (measure(flows, gpus, seconds) for gpus in FLEETS)
        ]
        print_row(title, *cells)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sizing", description=__doc__)
    parser.add_argument("--seconds", type=float, default=25, help="for each made-up load")
    parser.add_argument("--gateway", action="store_true", help="also load the real Collector")
    parser.add_argument("command", nargs="*", help="after --, a job on one GPU, to be run 3 times")
    arguments = parser.parse_args()
    made_up = [sys.executable, "-m", "benchmarks.sizing.workload", str(arguments.seconds)]
    runs = {name: record(arguments.command or made_up, own) for name, own in VARIANTS.items()}
    metrics = {name: process for name, ((process, _), _) in runs.items()}
    (_, node), spans = runs["default"]

    print_heading("One GPU", "Series", "Samples or spans a second", "Bytes a second", "With gzip")
    for name, flow in metrics.items():
        print_flows(f"Metrics, {name}", flow)
    print_flows("Summary spans", spans, has_series=False)
    print_flows("For each node: the collector's own metrics, and any device gauges", *node)
    print_fleets(metrics, node, spans)
    if arguments.gateway:
        print_gateways(metrics, spans, arguments.seconds)


main()
