"""What an answer costs a worker through the 1EdTech CAT binding, beside a native one."""

import statistics
from functools import partial

import psutil

from benchmarks.answers import LENGTH, Connection, bank, cpu_per_request
from steelyard.cli.output import print_table
from tests.cat_platforms import Strict, Tao, create_section
from tests.flows import examinee, make_bank, make_test, ok
from tests.harness import Server

ROUNDS, SESSIONS = 7, 16


def native(connection, items):
    """Starts a session, and returns the work of answering it, which alone is timed."""
    started = connection.request("POST", "/v1/tests/test/sessions")

    def answer(seed):
        session, respond = started, examinee(0.5, items, seed)
        while item := session["next_item"]:
            body = {"item": item["id"], "position": item["position"], **respond(item)}
            session = connection.request("POST", f"/v1/sessions/{session['id']}/responses", body)

    return answer


def through_binding(connection, items, section, platform):
    started = connection.request("POST", f"{section}/sessions", platform.session())
    path = f"{section}/sessions/{started['sessionIdentifier']}/results"

    def answer(seed):
        stage, respond = started, examinee(0.5, items, seed)
        while offered := stage["nextItems"]["itemIdentifiers"]:
            score = respond({"id": offered[0]})["score"]
            body = platform.report(offered[0], score, stage["sessionState"])
            stage = connection.request("POST", path, body)

    return answer


def cost(worker, start):
    """All sessions run at once, each on its own connection."""
    sessions = [start() for _ in range(SESSIONS)]

    def work(seed):
        sessions[seed](seed)
        return LENGTH

    return cpu_per_request([worker], work, range(SESSIONS))


def measure(server, size):
    items, api = bank(size), server.client
    make_bank(api, items)
    make_test(api, stop={"max_items": LENGTH})
    section = create_section(api, Strict().section({"test": "test"}))
    grant = {"grant_type": "client_credentials"}
    token = ok(api.post("/oauth/token", data=grant, auth=("admin", server.admin_key)))
    with_key = partial(Connection, server.port, server.admin_key)
    with_token = partial(Connection, server.port, token["access_token"])
    starts = [
        lambda: native(with_key(), items),
        lambda: through_binding(with_token(), items, section, Strict()),
        lambda: through_binding(with_token(), items, section, Tao()),
    ]
    worker = psutil.Process(server.api_workers()[0])
    rounds = [[cost(worker, start) for start in starts] for _ in range(ROUNDS)]
    ratios = [statistics.median(costs[way] / costs[0] for costs in rounds) for way in (1, 2)]
    return [size, *map(statistics.median, zip(*rounds, strict=True)), *ratios]


def main():
    with Server(workers=1) as server:
        rows = [measure(server, size) for size in (300, 40_000)]
    print_table(
        ["Items", "Native, ms", "Strict, ms", "TAO, ms", "Strict / native", "TAO / native"], rows
    )


if __name__ == "__main__":
    main()
