import queue
import threading
import time

from riskweave.deployments.turns import Turns


def test_a_small_stage_runs_beside_a_large_one_and_a_second_large_one_waits():
    turns, started, ends = Turns(workers=2, room=100), queue.Queue(), {}

    def stage(name, size):
        with turns.take(size):
            started.put(name)
            ends[name].wait(20)

    for count, (name, size) in enumerate({"huge": 900, "large": 60, "a": 10, "b": 10}.items(), 1):
        ends[name] = threading.Event()
        threading.Thread(target=stage, args=(name, size), daemon=True).start()
        while len(turns._waiting) + len(turns._running) < count:
            time.sleep(0.001)
    assert [started.get(timeout=20) for _ in range(2)] == ["huge", "a"]
    for ended, following in (("huge", "large"), ("a", "b")):
        assert started.empty()
        ends[ended].set()
        assert started.get(timeout=20) == following
    for end in ends.values():
        end.set()
