import threading

import pytest

from mixfield.linalg.tasks import TaskGraph, for_each


def test_a_write_waits_for_earlier_reads_and_a_read_for_the_write():
    graph, cell, seen = TaskGraph(), [0], []
    for _ in range(200):
        graph.add([lambda: cell.__setitem__(0, cell[0] + 1)], writes=["cell"], critical=True)
        for _ in range(3):
            graph.add([lambda: seen.append(cell[0])], reads=["cell"])
    graph.run(4)
    assert seen == [value for value in range(1, 201) for _ in range(3)]


def test_critical_tasks_go_first():
    graph, order, finished = TaskGraph(), [], threading.Event()
    # This holds one of the two threads, so that the other's choices show.
    graph.add([lambda: finished.wait(30)], critical=True)
    graph.add([lambda: order.append("trailing"), finished.set])
    graph.add([lambda: order.append("panel")], critical=True)
    graph.run(2)
    assert order == ["panel", "trailing"]


@pytest.mark.parametrize("threads", [1, 4])
def test_an_error_in_a_task_reaches_the_caller(threads):
    with pytest.raises(ZeroDivisionError):
        for_each(lambda item: 1 / item, range(-20, 20), threads)
