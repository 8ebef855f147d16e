from benchmarks.timed_faults import run_timed_sessions, stall_redis
from tests.harness.faults import kill_everything, rig


def test_answers_sent_in_time_count_after_a_stall_and_a_restart():
    with rig("private") as environment:
        for fault in (stall_redis, kill_everything):
            checks = run_timed_sessions(environment, fault, 1)
            assert [check.finding for check in checks if not check.passed] == []
