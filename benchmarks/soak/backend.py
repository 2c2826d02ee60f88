"""An OTLP backend that comes and goes, and remembers only what the audit needs."""

import trio

from tests.export import decode
from tests.export.receiver import HANG, HANG_UP, RETRYABLE, Receiver, Reply


class Flapping(Receiver):
    """It stores what it fails to answer, so those spans arrive again."""

    def __init__(self):
        super().__init__()
        self.reply, self.outages = Reply(), 0
        self.metric_bodies, self.span_ids, self.arrivals = [], set(), 0

    def reply_to(self, signal, headers, body):
        if self.reply not in RETRYABLE:
            self._store(signal, body)
        return self.reply

    def _store(self, signal, body):
        if signal == "metrics":
            self.metric_bodies.append(body)
            return
        spans = decode.spans(body)
        self.arrivals += len(spans)
        self.span_ids.update(span.trace_id + span.span_id for span in spans)

    async def flap(self, chance):
        try:
            while True:
                await trio.sleep(chance.uniform(10, 50))
                self.reply = chance.choice([*RETRYABLE, HANG, HANG, HANG_UP, HANG_UP])
                self.outages += 1
                await trio.sleep(chance.uniform(1, 25))
                self.reply = Reply()
        finally:
            self.reply = Reply()
