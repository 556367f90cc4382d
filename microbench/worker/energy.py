"""The energy of an iteration, from a counter that moves only about ten times a second."""

import threading
import time
from array import array
from bisect import bisect_left

from microbench.fixture.remarks import Remarks
from microbench.plugins.backend import Sensors
from microbench.worker import channel
from microbench.worker.insight import Steps

LEAD_IN_SECONDS, WINDOW_SECONDS = 0.5, 1.0
"""Power takes a moment to rise. Polling then places the window's two ends to within a percent."""
_POLL_SECONDS = 0.005


def per_iteration(steps: Steps, sensors: Sensors, remarks: Remarks) -> dict[str, "array[float]"]:
    """The card's mean power between two steps of its counter, times an iteration's mean time."""
    (before, run), done = steps, threading.Event()
    moves: list[tuple[float, float]] = []

    def watch() -> None:
        last = sensors.joules()
        while not done.wait(_POLL_SECONDS):
            if (now := sensors.joules()) != last:
                moves.append((time.perf_counter(), last := now))

    try:
        sensors.joules()
    except NotImplementedError:
        remarks.warn("no-energy", cause="this card has no counter for it")
        return {}
    opens = time.perf_counter() + LEAD_IN_SECONDS
    (watcher := threading.Thread(target=watch)).start()
    try:
        count, began, now = 0, opens, time.perf_counter()
        while not count or now < opens + WINDOW_SECONDS:
            if before:
                before()
            run()
            last, now = now, time.perf_counter()
            began = last if not count else began
            count += now > opens
            channel.beat()
    finally:
        done.set()
        watcher.join()
    if len(inside := moves[bisect_left(moves, (began, 0)) :]) < 3:
        remarks.warn("no-energy", cause="the card's counter hardly moved")
        return {}
    if before:
        remarks.warn("energy-with-reset")
    watts = (inside[-1][1] - inside[0][1]) / (inside[-1][0] - inside[0][0])
    return {"energy": array("d", [watts * (now - began) / count])}
