"""configs/prometheus-ranks.rules.yaml, reworded for any backend and for exports a minute apart.

A collector compares only the ranks that it follows, and a sidecar may follow just one.
"""

import re
from pathlib import Path

import yaml

from helm.monitoring import metrics
from helm.monitoring.alerts import NAMESPACE
from helm.monitoring.panels import Json
from helm.monitoring.promql import Metric, selector, with_instance

_SOURCE = Path(__file__).parents[2] / "configs/prometheus-ranks.rules.yaml"
_METRICS = {
    each.name + each.suffix: each
    for each in vars(metrics).values()
    if isinstance(each, Metric) and not each.matchers
}
_READING = re.compile(
    r"(?:(?P<function>\w+)\()?(?<![:\w])(?P<name>target_info|"
    + "|".join(_METRICS)
    + r")\b(?:\{(?P<matchers>.*?)\})?(?(function)\[(?P<window>\w+)\]\))"
)
_ADVICE = {
    "GpuRankSlow": "Compare it with the others on the workload dashboard. Check its GPU's clocks, "
    "its neighbours and its input.",
    "GpuRankSilent": "Its host is blocked. Take a stack trace of that process, not of the others.",
    "GpuRankBehind": "It has taken another path than the others. Look in its log for an "
    "evaluation, a retry or an uneven batch.",
    "GpuRankGone": "Look at that pod or node, and restart the job: the others will wait for ever.",
}


def group() -> Json:
    # New names for what is recorded, so that both files can be loaded.
    text = _SOURCE.read_text(encoding="utf-8").replace("rank:gputap", "job_rank:gputap")
    (original,) = yaml.safe_load(text.replace("[2m]", "[3m]"))["groups"]
    for rule in original["rules"]:
        rule["expr"] = " ".join(_READING.sub(_portable, rule["expr"]).split())
        if "alert" in rule:
            rule["labels"] |= NAMESPACE
            rule["annotations"]["description"] = _ADVICE[rule["alert"]]
    return {"name": "gputap-job-ranks", "rules": original["rules"]}


def _portable(reading: re.Match[str]) -> str:
    matchers = reading["matchers"] or ""
    if reading["name"] == "target_info":
        stand_in = selector(metrics.STATUS.name, 'instance=""', matchers)
        return with_instance(f"{reading[0]} or {stand_in}")
    form = f"{reading['function']}({{}}[{reading['window']}])" if reading["function"] else "{}"
    return _METRICS[reading["name"]].where(matchers).read(form)
