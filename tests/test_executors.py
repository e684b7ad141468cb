import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from uhdseg import InputError, threads
from uhdseg.workflows.executors import open_executor, run_jobs


def work(job):
    if job == "fatal":
        os._exit(1)
    if job == "bad":
        raise InputError("No such video.")
    if isinstance(job, Path) and not job.exists():
        job.touch()
        os._exit(1)
    return threads.budget()


def test_a_dying_worker_costs_only_its_own_job(tmp_path):
    once = tmp_path / "died once"
    with open_executor(5, workers=2, threads_each=3) as executor:
        outcomes = {outcome.job: outcome for outcome in run_jobs(work, ["fatal", "a", once, "bad", "b"], executor)}
    assert [outcomes[job].value for job in ("a", "b", once)] == [3, 3, 3]
    assert "died" in outcomes["fatal"].error
    assert outcomes["bad"].error == "No such video."


def test_any_executor_will_do():
    with ThreadPoolExecutor(2) as executor:
        outcomes = {outcome.job: (outcome.value, outcome.error) for outcome in run_jobs(int, ["1", "x"], executor)}
    assert outcomes["1"] == (1, None)
    assert outcomes["x"][1].startswith("ValueError")
