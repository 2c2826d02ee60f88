import pytest


@pytest.fixture(autouse=True)
def _no_findings_of_pace(monkeypatch):
    """The workloads are slow by design, and on a loaded machine they run long enough to show it."""
    monkeypatch.setenv("GPUTAP_SLOW_AFTER_S", "3600")
