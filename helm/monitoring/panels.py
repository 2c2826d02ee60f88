"""Grafana's panels, as JSON."""

from string import ascii_uppercase
from typing import Any, NamedTuple

Json = dict[str, Any]

SOURCE = {"type": "prometheus", "uid": "${datasource}"}
ESTIMATE = " At the level light, times are estimated from a sample of the launches."
NOT_IN_FLEET = "Nothing to show. The fleet profile leaves this out."

COLUMNS = 24
_HEADINGS = {
    "k8s_namespace_name": "Namespace",
    "k8s_pod_name": "Pod",
    "hw_id": "GPU",
    "gputap_job_id": "Job",
    "gputap_hook_state": "Hook",
    "gputap_finding_kind": "Finding",
    "gputap_kernel_name": "Kernel",
}


class Column(NamedTuple):
    title: str
    query: str
    unit: str = "short"
    style: Json | None = None

    @property
    def looks(self) -> Json:
        return {"unit": self.unit, "noValue": "-", **(self.style or {})}


def stat(title: str, about: str, query: str, unit: str = "short", alarm: float = 0) -> Json:
    """Orange from `alarm` up, if there is one."""
    steps = [{"color": "text", "value": None}] + [{"color": "orange", "value": alarm}] * bool(alarm)
    field = {"unit": unit, "noValue": "-", "thresholds": {"mode": "absolute", "steps": steps}}
    options = {"graphMode": "none", "reduceOptions": {"calcs": ["lastNotNull"]}}
    return _panel("stat", title, about, (4, 4), [_instant(query)], field, options)


def graph(
    title: str,
    about: str,
    unit: str,
    lines: dict[str, str],
    *,
    stacked: bool = False,
    empty: str = "Nothing to show",
    exemplars: bool = False,
    width: int = 12,
) -> Json:
    """`lines` has a query for each legend. A gap stays a gap."""
    # gputap exports once a minute, and Grafana sizes $__rate_interval by this.
    ranged = {"range": True, "interval": "1m", "exemplar": exemplars}
    targets = [{"expr": query, "legendFormat": legend, **ranged} for legend, query in lines.items()]
    custom = {
        "fillOpacity": 40 if stacked else 0,
        "spanNulls": False,
        "stacking": {"mode": "normal" if stacked else "none"},
    }
    field = {"unit": unit, "min": 0, "noValue": empty, "custom": custom}
    options = {
        "legend": {"showLegend": True, "displayMode": "list", "placement": "bottom", "calcs": []},
        "tooltip": {"mode": "multi", "sort": "desc"},
    }
    return _panel("timeseries", title, about, (width, 8), targets, field, options)


def table(
    title: str,
    about: str,
    labels: str,
    columns: list[Column],
    *,
    links: dict[str, list[Json]] | None = None,
    hidden: tuple[str, ...] = (),
    width: int = COLUMNS,
) -> Json:
    """A row for each set of `labels`, sorted by the first column. `links` go by label."""
    headings = {label: _heading(label) for label in labels.split(", ")}
    headings["Value"] = columns[0].title  # Grafana's name when only one query has an answer.
    headings |= {f"Value #{ascii_uppercase[n]}": each.title for n, each in enumerate(columns)}
    targets = [_instant(column.query) | {"format": "table"} for column in columns]
    options = {"showHeader": True, "sortBy": [{"displayName": columns[0].title, "desc": True}]}
    field = {"custom": {"filterable": True}}
    panel = _panel("table", title, about, (width, 8), targets, field, options)
    layout = {
        "excludeByName": {"Time": True},
        "indexByName": {name: index for index, name in enumerate(headings)},
        "renameByName": headings,
    }
    panel["transformations"] = [
        {"id": "merge", "options": {}},
        {"id": "organize", "options": layout},
    ]
    panel["fieldConfig"]["overrides"] = [
        *(_override(each.title, each.looks) for each in columns),
        *(_override(headings[label], {"links": to}) for label, to in (links or {}).items()),
        *(_override(headings[label], {"custom.hidden": True}) for label in hidden),
    ]
    return panel


def link(title: str, uid: str, **variables: str) -> Json:
    """To another dashboard, with variables set from the labels of a table's row."""
    chosen = "".join(f"&var-{name}={cell(label)}" for name, label in variables.items())
    carried = "${__url_time_range}&${datasource:queryparam}"
    return {"title": title, "url": f"/d/{uid}?{carried}{chosen}"}


def cell(label: str) -> str:
    return f"${{__data.fields.{_heading(label)}:percentencode}}"


def _panel(
    kind: str,
    title: str,
    about: str,
    size: tuple[int, int],
    targets: list[Json],
    field: Json,
    options: Json,
) -> Json:
    return {
        "type": kind,
        "title": title,
        "description": about,
        "gridPos": {"w": size[0], "h": size[1]},
        "datasource": SOURCE,
        "targets": [{"refId": ascii_uppercase[n], **each} for n, each in enumerate(targets)],
        "fieldConfig": {"defaults": field, "overrides": []},
        "options": options,
    }


def _instant(query: str) -> Json:
    return {"expr": query, "instant": True, "range": False}


def _heading(label: str) -> str:
    return _HEADINGS.get(label) or label.rpartition("_")[2].title()


def _override(heading: str, properties: Json) -> Json:
    return {
        "matcher": {"id": "byName", "options": heading},
        "properties": [{"id": key, "value": value} for key, value in properties.items()],
    }
