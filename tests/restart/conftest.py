from contextlib import closing

import pytest

from tests.restart.collectors import Life


@pytest.fixture
def start(cleanup):
    return lambda segment, **options: cleanup.enter_context(closing(Life(segment.path, **options)))
