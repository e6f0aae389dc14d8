"""The process that waits for the next served run."""

import multiprocessing
import sys
from multiprocessing.context import SpawnProcess

import pytest

from riskweave.deployments.standby import Standby


@pytest.fixture
def standby(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    with (standby := Standby("json")).installed():
        standby.refill(idle=True)
        yield standby


def perform(target=sys.exit, args=(7,), **options):
    """Spawn a process as Prefect's runner does, and check that it has done its work."""
    process = multiprocessing.get_context("spawn").Process(target=target, args=args, **options)
    process.start()
    process.join()
    assert process.exitcode == 7
    return process


def test_the_waiting_process_works_once_and_the_next_starts_when_idle(standby):
    (waiting,) = multiprocessing.active_children()
    assert perform() is waiting
    assert perform() is not waiting
    standby.refill(idle=False)
    assert not multiprocessing.active_children()
    standby.refill(idle=True)
    standby.refill(idle=True)
    assert len(multiprocessing.active_children()) == 1


@pytest.mark.parametrize("trouble", ["killed", "libraries changed"])
def test_a_process_that_cannot_do_the_work_is_replaced(standby, trouble, tmp_path):
    (waiting,) = multiprocessing.active_children()
    if trouble == "killed":
        waiting.kill()
        waiting.join()
    if trouble == "libraries changed":
        tmp_path.rmdir()
    assert perform() is not waiting
    assert not waiting.is_alive()


def test_a_process_with_other_options_is_spawned_as_usual(standby):
    assert type(perform(name="other")) is SpawnProcess


def test_a_stopped_run_does_not_wait_for_its_threads(standby):
    endless = "import threading as t; t.Thread(target=t.Event().wait).start(); raise SystemExit(7)"
    perform(exec, [endless, {}])


def test_nothing_is_left_behind():
    with (standby := Standby("json")).installed():
        standby.refill(idle=True)
    assert not multiprocessing.active_children()
    assert multiprocessing.get_context("spawn").Process is SpawnProcess
