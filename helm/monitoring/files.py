"""The files that the chart ships."""

import json
from pathlib import Path

import yaml

from helm.monitoring import alerts, fleet, health, ranks, workload

CHART = Path(__file__).parents[1] / "gputap"
DASHBOARDS = CHART / "dashboards"
RULES = CHART / "rules/gputap.rules.yaml"

_HEADER = """\
# gputap's alerts, for Prometheus, Mimir or vmalert. See docs/dashboards.md.
#
#   rule_files: [gputap.rules.yaml]
#
# Written by `python -m helm.monitoring`: edit its source, not this file.

"""


def generated() -> dict[Path, str]:
    boards = {"fleet": fleet.DASHBOARD, "workload": workload.DASHBOARD, "health": health.DASHBOARD}
    files = {
        DASHBOARDS / f"{name}.json": json.dumps(board, indent=1) + "\n"
        for name, board in boards.items()
    }
    rules = yaml.safe_dump({"groups": [alerts.GROUP, ranks.group()]}, sort_keys=False, width=96)
    return files | {RULES: _HEADER + rules}
