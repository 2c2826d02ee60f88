import pytest

from telemetry.config import load_settings


@pytest.fixture
def load(tmp_path):
    def load(content, environment=None, **flags):
        path = tmp_path / "gputap.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_settings(flags, environment or {}, str(path))

    return load
