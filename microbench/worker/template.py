"""Importing a fixture once for many visits, and judging whether its forks can be trusted."""

import ast
import gc
import os
import random
import sys
import time
import warnings
from contextlib import suppress
from functools import partial
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path, PurePath

from microbench.fixture.parameters import defaults_of
from microbench.worker import channel, family, pages, sources
from microbench.worker.loading import load, preload
from microbench.worker.protocol import SLOW_IMPORT_SECONDS, Imported, Target
from microbench.worker.sampling import clock_cost

_THREAD_EXIT_SECONDS = 0.02
"""Linux lists a thread for a moment after it has been joined."""


def prepare(target: Target, whole: bool = False) -> Imported:
    """Import a fixture's module, and do once what each visit would otherwise do again.

    Unless it is to import the `whole`, it stops after slow libraries. The rest of the module may
    open a device, and forks of this process can then still be spared those libraries.
    """
    held, state = shared_resources(), random.getstate()
    if not whole:
        _import_libraries(target)
        if time.process_time() > SLOW_IMPORT_SECONDS and ready_to_fork(held):
            return Imported(True, time.process_time(), only_libraries=True)
    preload(target)
    with suppress(Exception):  # The module may hold other fixtures, which this must not fail.
        defaults_of(load(target))
    clock_cost()
    if random.getstate() != state:  # The import seeded it, and a fork would seed it afresh.
        os.register_at_fork(after_in_child=partial(random.setstate, random.getstate()))
    return Imported(ready_to_fork(held), time.process_time())


def _import_libraries(target: Target) -> None:
    """Run the imports of installed packages that a file starts with, up to any other line."""
    with suppress(Exception):  # Importing the file itself will say what is wrong.
        source = Path(target.file).read_bytes() if target.file else target.preamble
        path = [str(Path(target.file).parent if target.file else Path.cwd()), *sys.path]
        tree = ast.parse(source)
        for node in tree.body[ast.get_docstring(tree) is not None :]:
            if isinstance(node, ast.Import):
                names = [each.name for each in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names = [node.module]
            else:
                return
            for name in (name for name in names if name.partition(".")[0] not in sys.modules):
                spec = PathFinder.find_spec(name.partition(".")[0], path)
                if spec and not sources.is_installed(spec.origin or ""):
                    return
                channel.enter_phase("import")
                import_module(name)


def ready_to_fork(held: object) -> bool:
    """Whether forks can be trusted, given the `shared_resources` before a user's code ran."""
    forkable = held is not None and single_threaded() and shared_resources() == held
    forkable = forkable and not _remembers_this_process()
    pages.weigh(forkable)
    return forkable


def _remembers_this_process() -> bool:
    """Whether a user's code has kept this process's id. A fork would then report on its parent."""
    pid = os.getpid()
    if kind := getattr(sys.modules.get("psutil"), "Process", None):
        instances = (each for each in gc.get_referrers(kind) if type(each) is kind)
        if any(getattr(each, "pid", None) == pid for each in instances):
            return True
    own = [name for name, file in sources.modules().items() if not sources.is_installed(file)]
    values = [value for name in own for value in vars(sys.modules[name]).values()]
    classes = [each for each in values if issubclass(type(each), type)]
    values += [value for each in classes for value in vars(each).values()]
    return any(
        value == pid
        if type(value) is int
        else issubclass(type(value), str | PurePath) and str(value).startswith(f"/proc/{pid}/")
        for value in values
    )


def shared_resources() -> tuple[object, ...] | None:
    """Open files, shared memory and child processes: forks would have these in common."""
    try:
        links = {}
        for each in Path("/proc/self/fd").iterdir():
            with suppress(FileNotFoundError):  # That of the listing itself.
                links[each.name] = os.readlink(each)  # noqa: PTH115
        harmless = os.devnull, links.get("1"), links.get("2")
        files = {number: link for number, link in links.items() if link not in harmless}
        return files, Path("/proc/self/maps").read_bytes().count(b" rw-s "), family.children()
    except OSError:  # Not Linux. On macOS, system libraries do not survive a fork.
        return None


def single_threaded() -> bool:
    """Whether a fork would lose no thread.

    Libraries that expect forks, as OpenBLAS does, stop their threads for one and restart them
    when next used. So only the threads that outlast a trial fork count.
    """
    deadline = None
    while len(os.listdir("/proc/self/task")) > 1:  # noqa: PTH208
        if deadline is None:
            with warnings.catch_warnings(action="ignore"):
                if not (pid := family.fork()):
                    os._exit(0)
            family.end(pid)
            deadline = time.monotonic() + _THREAD_EXIT_SECONDS
        elif time.monotonic() > deadline:
            return False
    return True
