import pytest

from tests.export.gateway import running_gateway
from tests.export.grpc_receiver import GrpcReceiver
from tests.export.receiver import REQUESTS, Receiver
from tests.testbed.backends import running_backends


@pytest.fixture(scope="session")
def backends(tmp_path_factory):
    with running_backends(tmp_path_factory.mktemp("backends")) as running:
        yield running


@pytest.fixture
async def receiver(nursery):
    receiver = Receiver()
    await nursery.start(receiver.serve)
    return receiver


@pytest.fixture
async def grpc_receiver(nursery):
    receiver = GrpcReceiver()
    await nursery.start(receiver.serve)
    return receiver


@pytest.fixture(scope="session")
def _gateway(tmp_path_factory):
    with running_gateway(tmp_path_factory.mktemp("gateway")) as running:
        yield running


@pytest.fixture
def gateway(_gateway):
    for signal in REQUESTS:
        _gateway.received(signal)
    return _gateway
