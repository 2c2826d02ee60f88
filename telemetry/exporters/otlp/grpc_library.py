"""Imports grpcio so that it keeps quiet, and out of the way of a command that we start."""

import os
from importlib import import_module
from importlib.util import find_spec

import trio

from telemetry.exporters.otlp.credentials import SetupError

# grpcio takes these from the environment alone. What the user has set is meant for the command,
# whose environment was copied before the collector started.
_VARIABLES = {
    # It would write on the command's standard error, and a trace shows the headers' secrets.
    "GRPC_VERBOSITY": "NONE",
    "GRPC_TRACE": "",
    # Its handlers hold up a fork and start threads in the child. We fork only to exec.
    "GRPC_ENABLE_FORK_SUPPORT": "0",
    # So that a name resolves, and NO_PROXY reads, as for HTTP.
    "GRPC_DNS_RESOLVER": "native",
    "no_grpc_proxy": "",
}


async def load_grpc() -> None:
    """Raises SetupError."""
    spec = find_spec("grpc")
    if not (spec and spec.origin):  # With no origin, it is only a folder of that name.
        raise SetupError(
            "gRPC needs the grpcio package",
            "pip install grpcio, or use the protocol http/protobuf and its port",
        )
    for name, value in _VARIABLES.items():
        if os.environ.get(name) != value:
            os.environ[name] = value
    try:
        await trio.to_thread.run_sync(import_module, "grpc")
    except ImportError as error:
        raise SetupError(f"grpcio cannot be loaded ({error})", "install it again") from None
