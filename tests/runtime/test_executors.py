import threading
from contextlib import closing

from markerfit.runtime.executors import run_tasks
from markerfit.runtime.threads import available_threads, thread_budget


def test_results_come_in_order_whichever_task_ends_first():
    second_done = threading.Event()

    def task(base, item):
        if item == 0:
            assert second_done.wait(30)
        second_done.set()
        return base + item

    with thread_budget(2):
        assert list(run_tasks(task, 10, range(4))) == [10, 11, 12, 13]


def test_one_at_a_time_gives_each_task_every_thread_and_starts_none_early():
    started = []

    def task(_, item):
        started.append(item)
        return available_threads()

    with thread_budget(4), closing(run_tasks(task, None, range(9), one_at_a_time=True)) as tasks:
        assert next(tasks) == 4
    assert started == [0]
