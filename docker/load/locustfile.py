"""Examinees who take whole tests. From the repository's root, with STEELYARD_ADMIN_KEY set:

    locust -f docker/load/locustfile.py --host URL --headless -u 2000 -r 100 -t 180 --html out.html

Run it as one process, which keeps the record that the export is checked against.
"""

import os
import random

from locust import FastHttpUser, events, task

from docker.load.exam import Exam, Examinee


@events.init_command_line_parser.add_listener
def add_options(parser):
    parser.add_argument("--think", type=float, default=2.0, help="Mean seconds over an item")
    parser.add_argument("--length", type=int, default=30, help="Items in a test")


@events.test_start.add_listener
def prepare(environment, **_):
    options = environment.parsed_options
    Candidate.exam = Exam(environment.host, os.environ["STEELYARD_ADMIN_KEY"], options.length)


@events.test_stop.add_listener
def verify(environment, **_):
    """Each check is a row of the report, and a failed one fails the run."""
    for passed, finding in Candidate.exam.verify():
        fault = None if passed else AssertionError(finding)
        events.request.fire(
            request_type="CHECK",
            name=finding,
            response_time=None,
            response_length=0,
            exception=fault,
        )


class Candidate(FastHttpUser):
    def on_start(self):
        self.examinee = Examinee(self.exam)

    def wait_time(self):
        return self.environment.parsed_options.think * random.uniform(0.5, 1.5)

    @task
    def go_on(self):
        """A request that fails is sent again after the next pause."""
        kind, path, body, headers = self.examinee.request
        headers |= {"Authorization": f"Bearer {self.exam.key}", "Content-Type": "application/json"}
        response = self.client.post(path, data=body, headers=headers, name=kind)
        if response.status_code in (200, 201):
            self.examinee.accept(response.json())
