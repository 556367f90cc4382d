"""Finding the queues that a fixture made for itself, so that they are waited for too."""

import gc
from collections import deque
from collections.abc import Iterator
from types import FunctionType, ModuleType

import pyopencl as cl

_MOST_OBJECTS = 5000


def held_by(*roots: object) -> Iterator[cl.CommandQueue]:
    """The queues of the events, arrays and containers that some objects lead to, nearest first."""
    pending, seen = deque(roots), set(map(id, roots))
    while pending:
        thing = pending.popleft()
        if isinstance(thing, cl.Event):
            thing = thing.command_queue
        if isinstance(thing, cl.CommandQueue):
            yield thing
        elif len(seen) < _MOST_OBJECTS:
            for inner in gc.get_referents(thing)[:200]:
                # Classes, modules and functions lead to the whole interpreter.
                boundary = isinstance(inner, type | ModuleType | FunctionType)
                if not boundary and id(inner) not in seen:
                    seen.add(id(inner))
                    pending.append(inner)
