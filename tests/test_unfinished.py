"""Whatever `run` returns unfinished is finished inside the timed region."""

import pytest

from helpers import fixture_file
from microbench import measure

TOP = """
import asyncio, concurrent.futures, dataclasses, functools, itertools
import multiprocessing.pool, threading
from made_up_clock import spend
def work(_=None): time.sleep(0.002); spend(10**6)
async def job(): await asyncio.sleep(0); work()
def rows(): work(); yield 1
async def stream(): await job(); yield 1
async def gives(value): return value
def logged(f): return functools.wraps(f)(lambda self: f(self))
class Ready:
    def __await__(self): return job().__await__()
@dataclasses.dataclass
class Box: held: object
def elsewhere():
    threading.Thread(target=(loop := asyncio.new_event_loop()).run_forever, daemon=True).start()
    time.sleep(0.05)
    return loop
def started_on(loop):
    async def start(): return asyncio.ensure_future(job())
    return asyncio.run_coroutine_threadsafe(start(), loop).result()
"""
POOL = "def setup(self): self.pool = concurrent.futures.ThreadPoolExecutor(1)\n"
KINDS = {
    "async def": "async def run(self): await job()",
    "decorated": "@logged\nasync def run(self): await job()",
    "coroutine": "def run(self): return job()",
    "awaitable": "def run(self): return Ready()",
    "generator": "def run(self): return rows()",
    "generator method": "def run(self): yield from rows()",
    "async generator": "async def run(self): await job(); yield 1",
    "returned async generator": "def run(self): return stream()",
    "map": "def run(self): return map(work, [1])",
    "future": f"{POOL}def run(self): return self.pool.submit(work)",
    "generator of futures": f"{POOL}def run(self): return (self.pool.submit(work) for _ in 'x')",
    "future in a dataclass": f"{POOL}def run(self): return Box(self.pool.submit(work))",
    "async result": "def setup(self): self.pool = multiprocessing.pool.ThreadPool(1)\n"
    "def run(self): return self.pool.apply_async(work)",
    "task": "def setup(self): self.loop = asyncio.new_event_loop()\n"
    "def run(self): return self.loop.create_task(job())",
    "task in another thread": "def setup(self): self.loop = elsewhere()\n"
    "def run(self): return started_on(self.loop)",
    "task from async def": "async def run(self): return asyncio.create_task(job())",
    "nested": "def run(self): return {'a': [1, ('b', job())]}",
    "coroutine that gives a generator": "def run(self): return gives(rows())",
    "timeout": "async def run(self):\n async with asyncio.timeout(60): await job()",
    "a reset with a loop": "def reset(self): asyncio.new_event_loop().run_until_complete(job())\n"
    "async def run(self): await job()",
}


def times(body, warmup=1, **options):
    options = {"processes": 1, "iterations": 3, "warmup": warmup, "batch": 1} | options
    (case,) = measure(fixture_file(body, top=TOP), options).cases
    assert (case.reason, [text for text in case.warnings if "printed" in text]) == (None, [])
    return list(case.samples())


@pytest.mark.parametrize("kind", KINDS)
def test_it_is_finished_and_little_else_is_timed(kind):
    assert times(KINDS[kind]) == [10**6 + 30] * 3


def test_the_very_first_call_is_finished_too():
    assert times(KINDS["coroutine"], warmup=0) == pytest.approx([10**6] * 3, abs=200)


def test_a_batch_of_awaited_calls():
    assert times(KINDS["async def"], batch=5) == [10**6 + 6] * 3


def test_work_that_is_only_sometimes_returned():
    body = "n = 0\ndef run(self):\n self.n += 1\n return None if self.n % 3 else rows()"
    assert times(body, warmup=6) == [30, 30, 10**6 + 30]


@pytest.mark.parametrize(
    "value",
    [
        "itertools.count()",
        "sys.stdin",
        "[0] * 10**6",
        "Box(iter(int, 1))",
        "(a := [], a.append(a))",
    ],
)
def test_a_plain_value_is_left_alone_and_costs_nothing(value):
    assert times(f"def run(self): return {value}") == [30] * 3


def test_a_plain_run_is_called_straight_from_the_timed_loop():
    body = "def run(self): self.caller = sys._getframe(1).f_code.co_name; return [1]\n"
    assert times(body + "def verify(self): assert self.caller == '_alone'") == [30] * 3


def test_async_methods_share_one_event_loop():
    body = """
        async def setup(self): self.loop, self.queue = asyncio.get_running_loop(), asyncio.Queue()
        async def reset(self): await job(); await self.queue.put(1)
        async def run(self): await self.queue.get(); spend(70)
        async def metrics(self): return {"same": asyncio.get_running_loop() is self.loop}
        async def verify(self): return self.queue.empty()
    """
    options = {"processes": 1, "iterations": 2, "warmup": 1}
    (case,) = measure(fixture_file(body, top=TOP), options).cases
    assert (list(case.samples()), list(case.samples("same"))) == ([100, 100], [1, 1])


@pytest.mark.parametrize(
    "run", ["async def run(self): 1 / 0", "def run(self): return (1 / 0 for _ in 'x')"]
)
def test_an_error_in_such_work_fails_the_case(run):
    (case,) = measure(fixture_file(run), {"processes": 1}).cases
    assert (case.status, "ZeroDivisionError" in case.reason) == ("failed", True)


def test_jax_arrays_are_ready_when_the_clock_is_read():
    top = """
import dataclasses, jax
@dataclasses.dataclass
class Plain: y: object
@jax.tree_util.register_pytree_node_class
class Node:
    def __init__(self, y): self.y = y
    def tree_flatten(self): return (self.y,), None
    tree_unflatten = classmethod(lambda cls, _, leaves: cls(*leaves))
WRAP = dict(alone=lambda y: y, nested=lambda y: {"a": [1, (y,)]}, plain=Plain, node=Node)
LATEST = [None]
"""
    body = """
        how: str = ""
        def setup(self): self.x, self.f = jax.numpy.ones((700, 700)), jax.jit(lambda x: x @ x @ x)
        def run(self):
            LATEST[0] = y = self.f(self.x)
            if self.how == "kept": self.y = y
            else: return WRAP[self.how](y)
        def metrics(self): return {"ready": LATEST[0].is_ready()}
    """
    options = {"processes": 1, "iterations": 3, "warmup": 2}
    kinds = ["alone", "nested", "plain", "node", "kept"]
    result = measure(fixture_file(body, top=top), options, how=kinds)
    assert [list(case.samples("ready")) for case in result.cases] == [[1, 1, 1]] * 5
