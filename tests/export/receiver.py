"""A receiver on loopback that shows the faults which a real backend cannot be made to show."""

import gzip
import json
import math
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field

import h11
import trio
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

REQUESTS = {
    "metrics": ExportMetricsServiceRequest,
    "traces": ExportTraceServiceRequest,
    "logs": ExportLogsServiceRequest,
}


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=lambda: {"content-type": "application/x-protobuf"})


HANG, HANG_UP, ENDLESS = "hang", "hang up", "endless"

RETRYABLE = [Reply(status) for status in (429, 502, 503, 504)]
FINAL = [Reply(status) for status in (400, 401, 403, 404, 405, 408, 413, 415, 500, 501)]


def partial(rejected, message=""):
    """A partial success. Its bytes are the same for every signal."""
    success = {"rejected_spans": rejected, "error_message": message}
    return Reply(200, ExportTraceServiceResponse(partial_success=success).SerializeToString())


def from_json(signal, text):
    """OTLP's JSON as protobuf."""

    def with_base64_ids(message):
        for key in message.keys() & {"traceId", "spanId", "parentSpanId"}:
            message[key] = b64encode(bytes.fromhex(message[key])).decode()
        return message

    parsed = json.loads(text, object_hook=with_base64_ids)
    return ParseDict(parsed, REQUESTS[signal]()).SerializeToString()


@dataclass
class Request:
    signal: str
    headers: dict
    body: bytes  # Protobuf, however it came.
    time: float
    reply: object


class Scripted:
    """Answers with each reply in `script`, and then with `default[signal]`.

    It has no route for a signal that `default` lacks, and only counts those requests.
    """

    no_route, too_large = Reply(404), Reply(413)

    def __init__(self):
        self.script = []
        self.default = {"metrics": Reply(), "traces": Reply()}
        self.max_bytes = math.inf
        self.requests = []
        self.unrouted = 0

    def accepted(self, signal):
        return [r.body for r in self.requests if r.signal == signal and r.reply == Reply()]

    def reply_to(self, signal, headers, body):
        if signal not in self.default:
            self.unrouted += 1
            return self.no_route
        if len(body) > self.max_bytes:
            reply = self.too_large
        else:
            reply = self.script.pop(0) if self.script else self.default[signal]
        self.requests.append(Request(signal, headers, body, trio.current_time(), reply))
        return reply


class Receiver(Scripted):
    protocol = "http/protobuf"

    async def serve(self, tls=None, task_status=trio.TASK_STATUS_IGNORED):
        (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{listener.socket.getsockname()[1]}"
        if tls:
            listener = trio.SSLListener(listener, tls, https_compatible=True)
        await trio.serve_listeners(self._answer, [listener], task_status=task_status)

    async def _answer(self, stream):
        with suppress(trio.BrokenResourceError, h11.RemoteProtocolError):
            head, body = await _read_request(stream)
            headers = {name.decode(): value.decode() for name, value in head.headers}
            if headers.get("content-encoding") == "gzip":
                body = gzip.decompress(body)
            signal = head.target.decode().rpartition("/")[2]
            if headers.get("content-type") == "application/json":
                body = from_json(signal, body)
            await _write_reply(stream, self.reply_to(signal, headers, body))


async def _read_request(stream):
    connection, head, body = h11.Connection(h11.SERVER), None, bytearray()
    while not isinstance(event := connection.next_event(), h11.EndOfMessage):
        if event is h11.NEED_DATA:
            connection.receive_data(await stream.receive_some())
        elif isinstance(event, h11.Request):
            head = event
        elif isinstance(event, h11.Data):
            body += event.data
        else:
            raise trio.BrokenResourceError
    return head, bytes(body)


async def _write_reply(stream, reply):
    if reply == HANG:
        await trio.sleep_forever()
    elif reply == ENDLESS:
        await stream.send_all(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            await stream.send_all(bytes(65536))
    elif reply != HANG_UP:
        headers = reply.headers | {"content-length": len(reply.body), "connection": "close"}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        await stream.send_all(f"HTTP/1.1 {reply.status} X\r\n{lines}\r\n".encode() + reply.body)
