"""What any user of the host can send to a collector: on its socket, and over HTTP."""

import re

import msgspec
import trio

from telemetry.collector import station
from tests.fuzz import collecting
from tests.fuzz.effort import fuzz
from tests.fuzz.mutation import mutate_bytes, mutate_tree
from tests.fuzz.segments import planted

_REQUESTS_IN_A_TRIAL = 150
_PLAIN = [station.STATUS_REQUEST, station.DUMP_REQUEST, station.ACTIVITY_REQUEST]
_HTTP = [
    b"GET /metrics?a=b HTTP/1.1\r\nHost: a\r\nAccept-Encoding: gzip;q=0.5\r\n"
    b"Accept: application/openmetrics-text;version=1.0.0;q=0.9,text/plain;q=0.1\r\n\r\n",
    b"HEAD /healthz HTTP/1.0\r\n\r\n",
    b"GET /readyz HTTP/1.1\r\nHost: a\r\nConnection: upgrade\r\nUpgrade: h2c\r\n\r\n",
    b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\nab",
    b"CONNECT / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n",
    b"HEAD /metrics HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
]
_HTTP_WORDS = [b"HEAD", b"HTTP/2.0", b"\r\n", b"\r\nContent-Length: 9", b";q=", b"\r\nHost: b"]


def odd_request(rng, instance_id):
    level = {"level": "full", "duration_s": 1.5, "instance_ids": [instance_id], "cupti": True}
    if rng.random() < 0.5:
        return b"level %b\n" % msgspec.json.encode(mutate_tree(rng, level))
    return mutate_bytes(
        rng, rng.choice([*_PLAIN, *[b"level %b\n" % msgspec.json.encode(level)] * 5])
    )


async def send_odd_requests(rng, directory):
    async with collecting.collector(directory) as running:
        await running.first_batches(1)
        instance_id = running.batches[0].process.instance_id
        for _ in range(_REQUESTS_IN_A_TRIAL):
            with trio.fail_after(60):
                await running.ask(odd_request(rng, instance_id))
                answer = await running.http(mutate_bytes(rng, rng.choice(_HTTP), _HTTP_WORDS))
            assert re.match(rb"HTTP/1.1 (200|4..|501) |$", answer)
        assert instance_id.encode() in await running.ask(station.STATUS_REQUEST)
        assert b"gputap_kernel" in await running.http(b"GET /metrics HTTP/1.0\r\n\r\n")


def test_no_request_stops_the_collector(tmp_path, sound_segments):
    with planted(tmp_path, sound_segments[:1]):
        fuzz(lambda rng: collecting.run(send_odd_requests, rng, tmp_path), quick=1)
