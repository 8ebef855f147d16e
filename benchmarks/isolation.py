"""How long each request holds another tenant's answer, with its largest and oversized input.

Needs Linux. The exit status is 1 if a request holds an answer for more than 100 ms of CPU, or
gets a 500.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import httpx

from benchmarks.timing import largest_requests
from benchmarks.timing.answer_probe import AnswerProbe
from steelyard.cli.output import note, print_table
from tests.harness import Server

MAX_HOLD_MS = 100


@click.command()
@click.option("--items", "item_count", default=500_000, help="The size of the large bank.")
@click.option("--stage", "stage_names", multiple=True, help="Run only these stages.")
def main(item_count, stage_names):
    stages = [s for s in largest_requests.STAGES if not stage_names or s.__name__ in stage_names]
    with (
        # On a disk, CPU that the worker spends while an answer waits for fsync would count as held.
        TemporaryDirectory(dir="/dev/shm") as directory,
        Server("--demo", data=Path(directory, "data")) as server,
        AnswerProbe(server) as probe,
    ):
        server.client.timeout = httpx.Timeout(900)
        for stage in stages:
            note(stage.__name__)
            stage(probe, item_count)
    holds = sorted(probe.holds, key=lambda hold: -hold.total_ms)
    print_table(["Request", "Status", "Worker, ms", "Redis, ms", "Total, ms"], holds[:40])
    note(f"{len(holds)} requests. Median hold: {holds[len(holds) // 2].total_ms} ms.")
    if failed := [h.name for h in holds if h.total_ms > MAX_HOLD_MS or h.status == 500]:
        sys.exit(f"Over {MAX_HOLD_MS} ms, or 500: {'; '.join(failed)}")


if __name__ == "__main__":
    main()
