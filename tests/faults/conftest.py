import pytest

from tests.export.receiver import Receiver


@pytest.fixture
async def receiver(nursery):
    receiver = Receiver()
    await nursery.start(receiver.serve)
    return receiver
