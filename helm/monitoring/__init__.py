"""The source of the chart's dashboards and alerts. `python -m helm.monitoring` writes them."""
