"""Grafana's variables, and a dashboard around its panels, as JSON."""

from helm.monitoring.panels import COLUMNS, SOURCE, Json


def source(name: str, label: str, kind: str, *, hidden: bool = False) -> Json:
    return {"type": "datasource", "name": name, "label": label, "query": kind, "hide": 2 * hidden}


def variable(name: str, about: str, query: str, regex: str, **options: object) -> Json:
    """`regex` picks the choices from the labels of the query's series."""
    return {
        "type": "query",
        "name": name,
        "label": name.title(),
        "description": about,
        "datasource": SOURCE,
        "query": f"query_result({query})",
        "regex": regex,
        "refresh": 2,  # Whenever the time range changes.
        "sort": 1,
        **options,
    }


def dashboard(name: str, about: str, variables: list[Json], rows: dict[str, list[Json]]) -> Json:
    """A row with no title has no heading."""
    siblings = {"type": "dashboards", "title": "gputap", "tags": ["gputap"], "keepTime": True}
    siblings |= {"asDropdown": False, "includeVars": True, "targetBlank": False}
    return {
        "uid": f"gputap-{name}",
        "title": f"gputap / {name.title()}",
        "description": about,
        "tags": ["gputap"],
        "schemaVersion": 39,
        "graphTooltip": 1,
        "time": {"from": "now-1h", "to": "now"},
        "refresh": "1m",
        "links": [siblings | {"icon": "dashboard", "tooltip": ""}],
        "templating": {"list": [source("datasource", "Metrics", "prometheus"), *variables]},
        "panels": _laid_out(rows),
    }


def _laid_out(rows: dict[str, list[Json]]) -> list[Json]:
    placed: list[Json] = []
    x = y = bottom = 0
    for title, panels in rows.items():
        heading: Json = {"type": "row", "title": title, "collapsed": False, "panels": []}
        for panel in [heading | {"gridPos": {"w": COLUMNS, "h": 1}}] * bool(title) + panels:
            size = panel["gridPos"]
            if x + size["w"] > COLUMNS:
                x, y = 0, bottom
            placed.append({"id": len(placed) + 1, **panel, "gridPos": size | {"x": x, "y": y}})
            x, bottom = x + size["w"], max(bottom, y + size["h"])
    return placed
