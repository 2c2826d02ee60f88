"""The mock receiver, over gRPC. It takes `Reply()`, `partial(…)`, HANG, ENDLESS and `Status`."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import grpc
import trio
from google.protobuf.any_pb2 import Any
from google.protobuf.duration_pb2 import Duration

from telemetry.exporters.otlp.grpc_library import load_grpc
from tests.export.receiver import ENDLESS, HANG, Scripted

_SERVICES = {
    "metrics": "metrics.v1.MetricsService",
    "traces": "trace.v1.TraceService",
    "logs": "logs.v1.LogsService",
}


@dataclass
class Status:
    code: str
    message: str = ""
    retry_after_s: float | None = None  # Sent as RetryInfo.


_RETRYABLE = "CANCELLED DEADLINE_EXCEEDED ABORTED OUT_OF_RANGE UNAVAILABLE DATA_LOSS"
RETRYABLE = [*map(Status, _RETRYABLE.split()), Status("RESOURCE_EXHAUSTED", retry_after_s=0)]
FINAL = [Status(code.name) for code in grpc.StatusCode if code.name not in f"OK {_RETRYABLE}"]


class GrpcReceiver(Scripted):
    protocol = "grpc"
    no_route = Status("UNIMPLEMENTED")
    too_large = Status("RESOURCE_EXHAUSTED", "grpc: received message larger than max")

    async def serve(self, task_status=trio.TASK_STATUS_IGNORED):
        await load_grpc()  # Or it is this server that starts grpcio, and leaves it talkative.
        self._trio = trio.lowlevel.current_trio_token()
        server = grpc.server(ThreadPoolExecutor(8), options=[("grpc.so_reuseport", 0)])
        server.add_generic_rpc_handlers(
            [
                grpc.method_handlers_generic_handler(
                    f"opentelemetry.proto.collector.{service}",
                    {"Export": grpc.unary_unary_rpc_method_handler(partial(self._answer, signal))},
                )
                for signal, service in _SERVICES.items()
            ]
        )
        self.url = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        try:
            task_status.started()
            await trio.sleep_forever()
        finally:
            server.stop(None)

    def _answer(self, signal, body, context):
        headers = dict(context.invocation_metadata())
        reply = trio.from_thread.run_sync(
            self.reply_to, signal, headers, body, trio_token=self._trio
        )
        if reply == HANG:
            over = threading.Event()
            if context.add_callback(over.set):
                over.wait()
            return b""
        if reply == ENDLESS:
            return bytes(5 * 2**20)
        if isinstance(reply, Status):
            if reply.retry_after_s is not None:
                context.set_trailing_metadata([("grpc-status-details-bin", _details(reply))])
            context.abort(grpc.StatusCode[reply.code], reply.message)
        assert reply.status == 200, "over gRPC, fail with a Status"
        return reply.body


def _details(status):
    """A google.rpc.Status with another detail, and then RetryInfo."""
    delay = Duration()
    delay.FromNanoseconds(int(status.retry_after_s * 1e9))
    details = [
        Any(type_url="type.googleapis.com/google.rpc.DebugInfo", value=_field(1, b"here")),
        Any(
            type_url="type.googleapis.com/google.rpc.RetryInfo",
            value=_field(1, delay.SerializeToString()),
        ),
    ]
    code = bytes([8, grpc.StatusCode[status.code].value[0]])
    return code + b"".join(_field(3, detail.SerializeToString()) for detail in details)


def _field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content
