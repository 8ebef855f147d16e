"""What the store and the files hold. Every count is multiplied by `scale`."""

import random
import time
from contextlib import closing

import numpy as np

from benchmarks.pages import LENGTH, copy_sessions, made_up_items
from steelyard.app.auth.authentication import FIRST_TENANT
from steelyard.app.service import Service
from steelyard.formats.tables.csv_writer import stream_csv
from steelyard.settings import Settings
from steelyard.store import deliveries
from tests.flows import drain, examinee, make_bank, make_test, new_key, ok, start, take
from tests.prediction.samples import generate_item_rows, generate_passage_rows

ITEMS, SESSIONS, RECORDS = 2_000, 1_000, 10
TRAINING_ROWS, TEXTS, FAILED_DELIVERIES = 200, 100, 100
COPIES = 5


def table(rows):
    return b"".join(stream_csv(list(rows[0]), (list(row.values()) for row in rows)))


def platform(receiver, number):
    urls = dict.fromkeys(("issuer", "authorization_url", "token_url", "keys_url"), receiver.url)
    return {**urls, "client_id": f"client-{number}"}


class Inputs:
    def __init__(self, scale, server, receiver):
        self.scale, self.server, self.api, self.receiver = scale, server, server.client, receiver
        self.items = made_up_items(ITEMS * scale)
        trial = {"status": "trial", "content": self.items[0]["content"]}
        self.trial_items = [{"id": f"new{n}", **trial} for n in range(RECORDS * scale)]
        self.rows, self.passages = (
            generate_item_rows(TRAINING_ROWS * scale),
            generate_passage_rows(TEXTS * scale),
        )
        self.examinees = SESSIONS * scale
        draws = np.random.default_rng(1)
        logits = draws.normal(size=(self.examinees, 1)) - np.linspace(-2, 2, LENGTH)
        self.scores = (draws.logistic(size=logits.shape) < logits).astype(int).tolist()

    def responses(self):
        return b"".join(stream_csv([f"q{n}" for n in range(LENGTH)], self.scores))

    def service(self):
        return Service(Settings(redis_url=self.server.redis_url))

    def fill_bank(self):
        """The bank `bank` and its test `test`, with sessions. Returns the first of them."""
        make_bank(self.api, [*self.items, *self.trial_items])
        make_test(self.api, stop={"max_items": LENGTH}, trial_items=2)
        draws = random.Random(2)
        difficulties = [*self.items, *({**item, "b": 0} for item in self.trial_items)]
        taken = []
        for n in range(self.examinees // COPIES):
            respond = examinee(draws.gauss(0, 1), difficulties, n)
            taken.append(take(self.api, start(self.api, examinee=f"e{n}"), respond)["id"])
        service = self.service()
        with closing(service.database):
            drain(service)
            copy_sessions(service, taken, self.examinees)
        return taken[0]

    def fill_lists(self):
        for n in range(RECORDS * self.scale):
            make_bank(self.api, self.items[:100], f"small{n}")
            make_test(self.api, f"small{n}", f"small{n}")
            new_key(self.api)
            ok(self.api.put(f"/v1/lti/platforms/lms{n}", json=platform(self.receiver, n)))

    def fail_deliveries(self, name):
        """Events that were given up, for the webhook `hook`. Returns their ids."""
        ids = [f"msg_{name}{n:04x}" for n in range(FAILED_DELIVERIES * self.scale)]
        payload = {"webhook": "hook", "type": "session.finished", "at": "", "session": "gone"}
        common = {"tenant": FIRST_TENANT, "kind": "webhook", "destination": "hook", "lane": "hook"}
        common |= {"payload": payload, "created": time.time(), "attempts": 1, "error": "Refused."}
        with closing(self.service().database) as database:
            for id in ids:
                delivery = {**common, "id": id, "due": None}
                deliveries.add_delivery(database, delivery)
                deliveries.replace_delivery(database, delivery, delivery)
        return ids
