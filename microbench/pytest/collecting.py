"""Starting pytest in a worker, and stopping after collection, so that forks can run the tests."""

import atexit
import gc
import io
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import ClassVar

import pytest
from _pytest.config import ConftestImportFailure, _prepareconfig

from microbench.errors import InputError
from microbench.fixture.base import Fixture
from microbench.fixture.functions import CodeFixture
from microbench.pytest import stand_ins
from microbench.pytest.listing import Broken, Listing, Test
from microbench.pytest.running import FIXTURE_NAMES, Runner, reason_in, shared_scope
from microbench.worker import sources
from microbench.worker.loading import load
from microbench.worker.protocol import Failure, Measurement, Target, Visit

_LONGEST_PARAMETER = 200


class Collected(CodeFixture):
    """A suite, in the place where a worker keeps what it has loaded."""

    runner: ClassVar[Runner]
    listing: ClassVar[Listing]


def collect(scratch: str, *arguments: str) -> type[Fixture]:
    """Do what `pytest ARGUMENTS` does before it runs the first test."""
    sys.path.append(str(Path.cwd()))  # As under `python -m pytest`, but hiding nothing.
    os.environ["PYTEST_DEBUG_TEMPROOT"] = scratch  # So that `tmp_path` goes with the run.
    runner, words = Runner(), ["--capture=no", "-o", "required_plugins=", *arguments]
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            # `pytest.main` would take all down again before it returned.
            config = _prepareconfig(words, [runner])
            vars(config.option).update(tbstyle="short", showlocals=False, usepdb=False, maxfail=0)
            config._do_configure()
            atexit.register(config._ensure_unconfigure)
            session = pytest.Session.from_config(config)
            config.hook.pytest_sessionstart(session=session)
            config.hook.pytest_collection(session=session)
    except ConftestImportFailure as error:
        raise error.__cause__ or error from None
    except (pytest.UsageError, pytest.exit.Exception) as error:
        said = "\n".join(map(str, error.args))
        raise InputError(said.rpartition("error: ")[2].strip()) from None

    start = _start_of_names(config)
    runner.items = {_name(item, start): item for item in session.items if _is_benchmark(item)}
    Collected.runner, Collected.listing = runner, _listing(runner, config, start)
    gc.collect()
    gc.freeze()  # pytest's own objects are no part of the work, and a fork would have to copy them.
    return Collected


def listing(target: Target) -> Listing:
    """What the parent needs in order to plan."""
    load(target)
    return Collected.listing


def visit(request: Visit) -> Measurement | Failure:
    """Measure one test."""
    load(request.target)
    return Collected.runner.visit(request)


def _is_benchmark(item: pytest.Item) -> bool:
    asks = any(name in getattr(item, "fixturenames", ()) for name in FIXTURE_NAMES)
    return isinstance(item, pytest.Function) and (
        asks or any(map(item.get_closest_marker, FIXTURE_NAMES))
    )


def _start_of_names(config: pytest.Config) -> Path:
    """A folder that makes a test's name the same in every checkout."""
    paths = [Path(each.partition("::")[0]).absolute() for each in config.args]
    folders = [each if each.is_dir() else each.parent for each in paths] or [Path.cwd()]
    common = Path(os.path.normpath(os.path.commonpath(folders)))
    if config.inipath and config.inipath.is_file() and common.is_relative_to(config.rootpath):
        return config.rootpath
    return common


def _name(node: pytest.Item | pytest.Collector, start: Path) -> str:
    below = [each.name for each in node.listchain() if isinstance(each, pytest.Class | pytest.Item)]
    return "::".join([os.path.relpath(node.path, start), *below])


def _listing(runner: Runner, config: pytest.Config, start: Path) -> Listing:
    conftests = (getattr(each, "__file__", "") for each in config.pluginmanager.get_plugins())
    files = {Path(each) for each in conftests if each and Path(each).name == "conftest.py"}
    files |= {node.path for node in (*runner.items.values(), *runner.errors) if node.path.is_file()}
    own = sorted(str(file.resolve()) for file in files if not sources.is_installed(str(file)))
    for file in own:  # pytest loads them by itself.
        sources.note_import(Path(file))
    return Listing(
        tests=[_test(name, item) for name, item in runner.items.items()],
        broken=[
            Broken(_name(node, start), str(node.path.resolve()), reason_in(report))
            for node, report in runner.errors.items()
        ],
        files=own,
        imported=sources.imported,
        ignored_options=stand_ins.without_effect(config),
        python=sys.version,
    )


def _test(name: str, item: pytest.Item) -> Test:
    callspec = getattr(item, "callspec", None)
    node, shared = shared_scope(item)
    params = {
        key: value
        for key, value in (callspec.params if callspec else {}).items()
        if type(value) in (bool, int, float, str) and len(str(value)) <= _LONGEST_PARAMETER
    }
    group = next((each.kwargs.get("group") for each in item.iter_markers("benchmark")), None)
    chosen = [item for item in (callspec.indices if callspec else {}).items() if item[0] in shared]
    return Test(
        name,
        str(item.path.resolve()),
        params,
        str(group or name.partition("[")[0]),
        f"{node.nodeid} {chosen}",
    )
