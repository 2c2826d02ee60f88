"""The two ends of a metric's way: a checkpoint in memory, and a backend that audits."""

from collections import Counter

import msgspec
from opentelemetry.proto.metrics.v1.metrics_pb2 import AGGREGATION_TEMPORALITY_DELTA

from tests.export import decode


class MemoryKeeper:
    def __init__(self, saved=()):
        self.saved, self._kept = dict(saved), {}

    def after_a_kill(self):
        return MemoryKeeper(self.saved)

    def restored(self, instance_id, part, kind):
        state = self.saved.get((instance_id, part))
        return state and msgspec.msgpack.decode(state, type=kind)

    def keep(self, instance_id, part, state):
        self._kept[instance_id, part] = msgspec.msgpack.encode(state)

    def save(self, instance_id):
        self.saved |= {key: state for key, state in self._kept.items() if key[0] == instance_id}


class Books:
    """One process's counters and histograms. Fails on a fall, a gap or an overlap."""

    def __init__(self, bodies=()):
        self.values, self._last = Counter(), {}
        for body in bodies:
            self.take(body)

    def total(self, name):
        return sum(value for key, value in self.values.items() if key[0] == name)

    def take(self, body):
        for metric in decode.metrics(body):
            kind = metric.WhichOneof("data")
            if kind.endswith("histogram") or metric.sum.is_monotonic:
                temporality = getattr(metric, kind).aggregation_temporality
                for point in decode.points(metric):
                    value = point.as_int or point.as_double if kind == "sum" else point.count
                    key = (metric.name, *decode.attributes(point).values())
                    self._enter(key, point, value, temporality == AGGREGATION_TEMPORALITY_DELTA)

    def _enter(self, key, point, value, is_delta):
        last, self._last[key] = self._last.get(key), point
        if point == last:  # The same again, which a store keeps once.
            return
        if is_delta:
            assert point.start_time_unix_nano < point.time_unix_nano
            assert not last or point.start_time_unix_nano == last.time_unix_nano
            assert value >= 0
            self.values[key] += value
        else:
            assert not last or point.start_time_unix_nano == last.start_time_unix_nano
            assert value >= self.values[key]
            self.values[key] = value
