import shutil

import msgspec

from telemetry.cli.display.wording import describe_delivery
from telemetry.exporters.delivery import Delivery
from telemetry.exporters.keeper import Forgetful
from tests.delivery.rig import Backend, living
from tests.export import decode
from tests.export.batches import batch, busy_device, until


class Checkpoints(Forgetful):
    def __init__(self):
        self.parts = {}

    def keep(self, instance_id, part, state):
        self.parts[instance_id, part] = msgspec.msgpack.encode(state)

    def restored(self, instance_id, part, kind):
        data = self.parts.get((instance_id, part))
        return data and msgspec.msgpack.decode(data, type=kind)


async def test_without_a_spool_the_request_on_its_way_is_kept_and_the_rest_is_lost(tmp_path):
    async with living(tmp_path, Backend(up=False), spool=False) as life:
        life.launch("p", 2048)
    said = describe_delivery(life.delivery)
    assert said.endswith("not delivered: 257 spans; still to send: 1,799 spans")
    async with living(tmp_path, backend := Backend(), spool=False) as life:
        life.launched["p"] = 2048
        life.launch("p", 0)
        assert life.lost == {"p": {"span_unsent": 257}}
    assert backend.numbers("p") == [*range(1792)]


async def test_a_partial_success_is_put_down_to_a_process_only_if_it_was_alone(tmp_path):
    async with living(tmp_path, backend := Backend()) as life:
        backend.rejects = 2
        life.launch("a", 5)
        await until(lambda: life.lost)
        life.launch("a", 5)
        life.launch("b", 5)
    assert (life.lost, life.exported) == ({"a": {"span_rejected": 2}}, [])
    assert (life.delivery.spans.sent, life.delivery.spans.lost) == (14, {"span_rejected": 4})


async def test_spans_over_the_budget_are_counted_but_are_no_failure_to_deliver(tmp_path):
    async with living(tmp_path, backend := Backend(), GPUTAP_MAX_SPANS_PER_S="100") as life:
        life.launch("p", 1000)
    totals = life.delivery.spans
    assert (totals.produced, totals.traces, life.delivery.spans_lost) == (1004, 4, 0)
    assert life.lost == {"p": {"span_over_budget": 1004 - len(backend.ids())}}


async def test_no_request_is_larger_than_the_batch_size(tmp_path):
    async with living(tmp_path, backend := Backend(), OTEL_BSP_MAX_EXPORT_BATCH_SIZE="100") as life:
        life.launch("p", 300)
    assert max(sum(part.items for part in parts) for parts in backend.requests) <= 100
    assert (backend.numbers("p"), life.delivery.spans_sent) == ([*range(300)], 302)


async def test_a_process_that_was_let_go_but_comes_again_has_lost_nothing(tmp_path):
    keeper = Checkpoints()
    async with living(tmp_path, Backend(), keeper=keeper) as life:
        life.launch("p", 5, ended=True)
        life.sender.release("p")
    async with living(tmp_path, Backend(), keeper=keeper) as life:
        life.launched["p"] = 5
        life.launch("p", 0, ended=True)
    assert (life.delivery.spans.produced, life.delivery.spans.lost) == (6, {})


async def test_summaries_count_each_launch_once_however_many_collectors_see_it(tmp_path):
    backend = Backend()
    for times, ended in [(1, False), (3, True), (3, True)]:
        async with living(tmp_path, backend, GPUTAP_SPANS="summary") as life:
            life.sender.put(batch(busy_device(times), at_s=times, ended=ended))
    roots = decode.spans(b"".join(part.body for parts in backend.requests for part in parts))
    assert [decode.attributes(root)["gputap.kernel.launches"] for root in roots] == [14, 28]


async def test_a_ledger_that_cannot_be_saved_draws_one_warning_and_stops_nothing(tmp_path, caplog):
    async with living(tmp_path, backend := Backend()) as life:
        shutil.rmtree(tmp_path / "state")
        life.launch("p", 3000)
    assert (len(backend.ids()), len(caplog.messages)) == (3012, 1)
    async with living(tmp_path, Backend()) as life:
        life.launched["p"] = 3000
        life.launch("p", 0)
    assert life.lost == {}


def test_totals_that_await_the_next_export_are_no_failure():
    def said(**fields):
        return describe_delivery(Delivery("there", processes_pending=3, **fields), so_far=True)

    assert said() == "sent 0 metric points and 0 spans to there"
    assert said(processes_missed=1).endswith("not delivered: the latest totals of 1 process")
    assert "not delivered: the latest totals of 3 processes" in said(last_error="refused")
