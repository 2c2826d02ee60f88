"""What comes back: from a backend to the collector, and from a collector to the commands.

Root's commands ask other users' collectors too, so no answer is trusted.
"""

import msgspec
import pytest
import trio

from telemetry.collector import station
from telemetry.exporters.otlp import grpc_replies, http_replies
from telemetry.exporters.otlp.replies import describe
from tests.export.receiver import partial
from tests.fuzz import collecting
from tests.fuzz.commands import answered_with
from tests.fuzz.effort import fuzz
from tests.fuzz.mutation import mutate_bytes, mutate_tree
from tests.fuzz.segments import planted

_FORMATS = {
    station.STATUS_REQUEST: msgspec.json,
    station.ACTIVITY_REQUEST: msgspec.json,
    station.DUMP_REQUEST: msgspec.msgpack,
}
_BODIES = [
    partial(3, "too old").body,
    b'{"partialSuccess": {"rejectedSpans": "3", "errorMessage": "too old"}}',
    b'{"code": 3, "message": "no"}',
]
_RETRY_INFO = b"\x1a\x30\x0a\x28type.googleapis.com/google.rpc.RetryInfo\x12\x04\x0a\x02\x08\x05"


def test_any_answer_of_a_backend_has_an_outcome():
    def trial(rng):
        wait = mutate_bytes(rng, rng.choice([b"120", b"Fri, 31 Dec 2027 23:59:59 GMT"]))
        headers = {
            "content-type": rng.choice(["application/json", "application/x-protobuf", ""]),
            "retry-after": wait.decode("latin-1"),
        }
        body = mutate_bytes(rng, rng.choice(_BODIES))
        trailers = {"grpc-status-details-bin": mutate_bytes(rng, _RETRY_INFO)}
        for outcome in (
            http_replies.interpret(rng.choice([200, 400, 429]), headers, body),
            grpc_replies.interpret("UNAVAILABLE", "", trailers, by_proxy=False),
        ):
            assert describe(outcome, ["secret"]).isprintable()

    fuzz(trial, quick=500)


@pytest.fixture(scope="module")
def answers(tmp_path_factory, sound_segments):
    async def ask_everything(directory):
        async with collecting.collector(directory) as running:
            await running.first_batches(len(sound_segments))
            await running.beat()
            return {request: await running.ask(request) for request in _FORMATS}

    directory = tmp_path_factory.mktemp("d")
    with planted(directory, sound_segments):
        return collecting.run(ask_everything, directory)


def test_no_answer_of_a_collector_crashes_a_command(tmp_path, answers, monkeypatch):
    monkeypatch.setenv("GPUTAP_DIR", str(tmp_path))
    commands = {
        station.STATUS_REQUEST: ["status"],
        station.ACTIVITY_REQUEST: ["top", "--frames", 1],
        station.DUMP_REQUEST: ["dump", "--output", tmp_path / "trace"],
    }

    def trial(rng):
        request, codec = rng.choice(list(_FORMATS.items()))
        if rng.random() < 0.2:
            answer = mutate_bytes(rng, answers[request])
        else:
            answer = codec.encode(mutate_tree(rng, codec.decode(answers[request])))
        trio.run(answered_with, answer, tmp_path, commands[request])

    fuzz(trial, quick=30)
