"""`pytest --microbench`. Every pytest run imports this, so it does nothing until it is asked."""

from __future__ import annotations

import shlex
import subprocess
import sys

import pytest

_STATUSES = {2: pytest.ExitCode.USAGE_ERROR, 130: pytest.ExitCode.INTERRUPTED}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("microbench")
    group.addoption(
        "--microbench", action="store_true", help="Measure the benchmarks with microbench."
    )
    group.addoption(
        "--microbench-options",
        default="",
        metavar="WORDS",
        help="Options for `microbench pytest`, as in --microbench-options='--json r.json'.",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    in_worker = early_config.pluginmanager.get_plugin("microbench-worker")
    if early_config.known_args_namespace.microbench and not in_worker:
        from microbench.pytest import stand_ins

        stand_ins.fill_in(early_config.pluginmanager)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    option = config.option
    if not option.microbench or option.help or option.collectonly or option.version:
        return None
    own = shlex.split(option.microbench_options)
    words = ["-P", "-m", "microbench", "pytest", *own, "--", *config.invocation_params.args]
    with subprocess.Popen([sys.executable, *words], cwd=config.invocation_params.dir) as command:
        try:
            status = command.wait()
        except KeyboardInterrupt:  # It has had the signal too, and shows what had finished.
            status = command.wait()
    return _STATUSES.get(status, status)
