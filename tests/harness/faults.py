"""Ways to hurt a running service. Each returns once the harm is done and any cause is removed."""

import logging
import os
import signal
import time
from collections.abc import Callable
from contextlib import closing, contextmanager, nullcontext, suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from steelyard.errors import Unavailable
from steelyard.store.banks import bank_store
from steelyard.store.connection.database import Database
from tests.flows import choice_items, make_bank, make_test, ok, refused, start
from tests.harness.disks import create_data_directory, fill_disk
from tests.harness.memory import build_large_items, limit_memory
from tests.harness.programs import wait_until
from tests.harness.redis_servers import DURABLE, ClusterGroup, RedisServer, SentinelGroup
from tests.harness.server import Server
from tests.web.lms import Lms
from tests.web.lti.test_lti import fields, marks, session_at


class Rig(NamedTuple):
    server: Server
    database: Database
    group: SentinelGroup | ClusterGroup | None


@contextmanager
def rig(topology):
    options = {"workers": 2, "allow_private_destinations": True, "log_requests": False}
    options["allow_data_loss"] = False
    if topology in ("private", "small-disk"):
        with (
            create_data_directory() if topology == "small-disk" else nullcontext() as data,
            Server(data=data, **options) as server,
            closing(Database(server.redis_url)) as database,
        ):
            yield Rig(server, database, None)
        return
    kind = SentinelGroup if topology == "sentinel" else ClusterGroup
    with kind(*DURABLE) as group, RedisServer() as queue:
        options |= {"redis_url": group.url, "queue_url": queue.url if kind is ClusterGroup else ""}
        with Server(**options) as server, closing(Database(group.url)) as database:
            yield Rig(server, database, group)


class Course:
    """Students who come from an LMS to a test of one item, and whose grades must go back to it."""

    def __init__(self, api, lms, students):
        self.api, self.lms = api, lms
        make_bank(api, choice_items(), name="course")
        make_test(api, "course", "course", stop={"max_items": 1})
        ok(api.put("/v1/lti/platforms/school", json=lms.registration))
        self.sessions = {str(user): self._launch(str(user)) for user in range(students)}

    def _launch(self, user):
        login = self.api.get(self.lms.login_url(user, test="course"))
        form = fields(self.lms.app.test_client().get(login.headers["Location"]).text)
        cookie = {"Cookie": login.headers["Set-Cookie"].partition(";")[0]}
        page = self.api.post(self.lms.tool["launch_url"], data=form, headers=cookie)
        return session_at(self.api, urlsplit(page.headers["Location"]).path)

    def graded(self):
        """How many students have exactly one grade, and the right one."""
        results = {u: ok(self.api.get(f"/v1/sessions/{s['id']}")) for u, s in self.sessions.items()}
        return sum(self.lms.grades(user) == [marks(result)] for user, result in results.items())


@contextmanager
def course(server, students):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    tool = ok(server.client.get("/v1/lti/tool"))
    keys = ok(server.client.get(tool["keys_url"]))
    with Lms(tool, lambda: keys) as lms:
        yield Course(server.client, lms, students)


def _kill_child(server, name):
    old = server.pid(name)
    os.kill(old, signal.SIGKILL)
    wait_until(lambda: server.pid(name) != old, ignoring=ValueError)


def kill_a_worker(rig):
    wait_until(lambda: len(rig.server.api_workers()) == 2)
    os.kill(min(rig.server.api_workers()), signal.SIGKILL)


def kill_the_job_worker(rig):
    """In the middle of a job, which must then fail where its owner can see it."""
    api = rig.server.client
    test = next(t["id"] for t in ok(api.get("/v1/tests"))["items"] if t["id"] != "course")
    job = ok(api.post(f"/v1/tests/{test}/simulations", json={"examinees": 1_000_000}), 202)

    def status():
        return ok(api.get(f"/v1/jobs/{job['id']}"))["status"]

    wait_until(lambda: status() == "running")
    _kill_child(rig.server, "upkeep")
    _kill_child(rig.server, "jobs-1")
    wait_until(lambda: status() == "failed")


def kill_redis(rig):
    _kill_child(rig.server, "redis")


def kill_everything(rig):
    rig.server.kill()
    rig.server.start()


def flush_scripts(rig):
    rig.database.call("SCRIPT", "FLUSH")


def reach_maxmemory(rig, seconds=0.5):
    with limit_memory(rig.database.primaries()):
        time.sleep(seconds)


def delete_at_maxmemory(rig):
    """The limit stays in force until deleting another bank has made the service ready."""
    api = rig.server.client
    make_bank(api, build_large_items(6), name="obsolete")
    make_test(api, "obsolete", "obsolete", stop={"max_items": 5})
    for _ in range(20):
        start(api, "obsolete")
    with limit_memory(rig.database.primaries(), lambda used_bytes: used_bytes - 2**21):
        refused(api.get("/readyz"), 503)
        time.sleep(0.5)
        ok(api.delete("/v1/banks/obsolete?force=true"), 204)
        wait_until(lambda: api.get("/readyz").json() == {"status": "ok"})


def exhaust_disk_space(rig):
    with fill_disk(rig.server):
        # Without other load, the last block of the append-only file would last for seconds.
        with suppress(Unavailable):
            rig.database.call("SET", "filler", bytes(2**16), "PX", 1_000)
        wait_until(lambda: rig.server.client.get("/readyz").status_code == 503)
        time.sleep(3)
        refused(rig.server.client.get("/readyz"), 503)


def reload(rig):
    old = set(rig.server.api_workers())
    rig.server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: not old & set(rig.server.api_workers()))


def kill_the_primary(rig):
    rig.group.settle()
    old = rig.group.primary()
    old.kill()
    wait_until(lambda: rig.group.primary() is not old)
    old.start()


def switch_the_primary(rig):
    """The old primary lives on for a while, unaware that it has been deposed."""
    rig.group.settle()
    old = rig.group.primary()
    rig.group.sentinels[0].call("SENTINEL", "FAILOVER", "exam")
    wait_until(lambda: rig.group.primary() is not old)


def move_the_slot(rig):
    for bank in wait_until(lambda: bank_store.list_all_banks(rig.database), ignoring=Unavailable):
        rig.group.move_slot(bank.keys.prefix)


class Fault(NamedTuple):
    """`failures` are the ways in which a caller may be turned away meanwhile."""

    topology: str
    inflict: Callable[[Rig], None]
    failures: tuple[str, ...] = ()


FAULTS = {
    "worker": Fault("private", kill_a_worker, ("disconnected",)),
    "job-worker": Fault("private", kill_the_job_worker),
    "redis": Fault("private", kill_redis, ("503",)),
    "service": Fault("private", kill_everything, ("503", "disconnected")),
    "scripts": Fault("private", flush_scripts),
    "maxmemory": Fault("private", reach_maxmemory, ("503",)),
    "deletion": Fault("private", delete_at_maxmemory, ("503",)),
    "disk": Fault("small-disk", exhaust_disk_space, ("503",)),
    "reload": Fault("private", reload),
    "failover": Fault("sentinel", kill_the_primary, ("503",)),
    "switchover": Fault("sentinel", switch_the_primary, ("503",)),
    "slots": Fault("cluster", move_the_slot, ("503",)),
}
