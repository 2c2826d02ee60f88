"""Links from a table's row to its process's traces, in Grafana's Explore."""

import json
from urllib.parse import quote

from helm.monitoring.page import source
from helm.monitoring.panels import Json, cell

SOURCES = [source(kind, kind.title(), kind, hidden=True) for kind in ("tempo", "jaeger")]


def _explore(kind: str, query: Json) -> Json:
    pane = {
        "datasource": "SOURCE",
        "queries": [{"refId": "A", "datasource": {"type": kind, "uid": "SOURCE"}, **query}],
        "range": {"from": "FROM", "to": "TO"},
    }
    panes = quote(json.dumps({"a": pane}, separators=(",", ":")), safe="")
    # Grafana would not know its variables once they were encoded.
    variables = {"SOURCE": f"${{{kind}}}", "FROM": "${__from}", "TO": "${__to}"}
    variables |= {"INSTANCE": cell("instance"), "SERVICE": cell("service")}
    for word, variable in variables.items():
        panes = panes.replace(word, variable)
    return {"title": f"Traces in {kind.title()}", "url": f"/explore?schemaVersion=1&panes={panes}"}


LINKS = [
    _explore(
        "tempo", {"queryType": "traceql", "query": '{resource.service.instance.id="INSTANCE"}'}
    ),
    _explore(
        "jaeger",
        {"queryType": "search", "service": "SERVICE", "tags": "service.instance.id=INSTANCE"},
    ),
]
