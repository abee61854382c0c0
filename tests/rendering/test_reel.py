"""The pace at which the browser view records, on a clock that the test keeps."""

import queue
import threading
from contextlib import closing

import pytest

from isogym.rendering.visualizers.reel import LOW, MOST_COST, STRETCH, Frame, Reel

DT = 1 / 64


def frame(number):
    return Frame(0, number * DT, DT, None, None, {}, None)


@pytest.mark.parametrize("cost", [1e-4, 5e-3])
def test_it_records_a_stretch_and_then_rests_until_that_is_played_and_paid_for(cost):
    now, shown, turns = [100.0], queue.SimpleQueue(), threading.Semaphore(0)

    def show(each):
        shown.put(each.seconds)
        turns.acquire(timeout=60)

    def play_one():
        now[0] += DT
        turns.release()
        return shown.get(timeout=60)

    with closing(Reel(show, lambda: now[0])) as reel:
        reel.record(frame(count := 0), cost)
        played = [shown.get(timeout=60)]
        while reel.wants_frames():
            reel.record(frame(count := count + 1), cost)
        assert count * DT == STRETCH
        while len(played) <= (STRETCH - LOW) / DT:
            assert not reel.wants_frames()
            played.append(play_one())
        assert played == [number * DT for number in range(len(played))]
        assert reel.wants_frames() == (count * cost / MOST_COST < 2 * STRETCH - LOW)
        now[0] = 100.0 + count * cost / MOST_COST
        assert reel.wants_frames()
        turns.release(count)
