"""Opens a dashboard on a store as Grafana would: fills in its variables, and runs its queries."""

import json
import re
import time
from pathlib import Path
from urllib.error import HTTPError

from tests.testbed.prometheus import Prometheus

FOLDER = Path(__file__).parents[2] / "helm/gputap/dashboards"
DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}

_BUILT_IN = {"__range": "3600s", "__rate_interval": "4m"}


def ask(url, query, at, ranged=False):
    """Each series' labels and last value."""
    when = {"start": at - 120, "end": at, "step": 60} if ranged else {"time": at}
    try:
        answer = Prometheus(url).api("query_range" if ranged else "query", query=query, **when)
    except HTTPError as error:
        raise AssertionError(f"{error.read().decode()} from {query}") from None
    return [
        (each["metric"], float((each["values"][-1] if ranged else each["value"])[1]))
        for each in answer["result"]
    ]


class View:
    """The last hour before `at`. `chosen` sets variables; the others are All, or their first."""

    def __init__(self, url, name, at=None, **chosen):
        self._url, self._at = url, at or round(time.time())
        self._values, self.choices = dict(_BUILT_IN), {}
        self.panels = {
            each["title"]: each for each in DASHBOARDS[name]["panels"] if "targets" in each
        }
        for variable in DASHBOARDS[name]["templating"]["list"]:
            if variable["type"] == "query":
                self._choose(variable, chosen.get(variable["name"]))

    def answers(self, title):
        """The series of each of the panel's queries."""
        return [self._ask(each["expr"], each["range"]) for each in self.panels[title]["targets"]]

    def stat(self, title):
        (series,) = self.answers(title)
        assert len(series) <= 1
        return series[0][1] if series else None

    def column(self, title, index, label):
        """One query's values, by a label that tells its series apart."""
        series = self.answers(title)[index]
        values = {labels.get(label): value for labels, value in series}
        assert len(values) == len(series), series
        return values

    def unanswered(self):
        """The variables with no choice, and the queries with no series, as TITLE or TITLE/B."""
        empty = {f"${name}" for name, choices in self.choices.items() if not choices}
        for title, panel in self.panels.items():
            for target, series in zip(panel["targets"], self.answers(title), strict=True):
                if not series:
                    empty.add(f"{title}/{target['refId']}".removesuffix("/A"))
        return empty

    def _ask(self, query, ranged=False):
        filled = re.sub(r"\$([a-z_]+)", lambda found: self._values[found[1]], query)
        return ask(self._url, filled, self._at, ranged)

    def _choose(self, variable, wanted):
        pattern = variable["regex"].split("/")[1].replace("(?<", "(?P<")
        choices = self.choices[variable["name"]] = {}
        for labels, _ in self._ask(re.fullmatch(r"query_result\((.*)\)", variable["query"])[1]):
            line = ",".join(f'{key}="{value}"' for key, value in labels.items())
            parts = {each.lastgroup: each[each.lastindex] for each in re.finditer(pattern, line)}
            if value := parts.get("value") or parts.get(None):
                choices[value] = parts.get("text", value)
        if variable.get("multi"):
            picked = (re.sub(r"[.|()]", r"\\\\\g<0>", each) for each in wanted or choices)
            value = (not wanted and variable.get("allValue")) or f"({'|'.join(picked)})"
        else:
            value = wanted or min(choices, default="")
        self._values[variable["name"]] = value


def unanswered(url, at=None):
    """What shows nothing, by dashboard. A workload's query needs to answer for only one."""
    workloads = View(url, "workload", at).choices["workload"] or [None]
    views = [View(url, "workload", at, workload=each) for each in workloads]
    found = {name: View(url, name, at).unanswered() for name in DASHBOARDS.keys() - {"workload"}}
    found["workload"] = set.intersection(*(view.unanswered() for view in views))
    return {f"{name}: {title}" for name, titles in found.items() for title in titles}
