"""Third-party packages, and microbench as an installed package."""

from pathlib import Path

import pytest

from helpers import EXAMPLES, QUICKLY, cli, install, write
from microbench import load


def test_the_example_plugin_installs_and_runs():
    env = install(EXAMPLES / "plugin")
    assert "Hash a block of random bytes." in cli("list", env=env).stdout
    shown = cli(f"checksum --size 1Ki {QUICKLY} --format medians --json r.json", env=env).stdout
    result = load("r.json")
    assert shown == "".join(f"{case.name}\t{case.p50.value}\n" for case in result.cases)
    assert "SSL" in result.environment["openssl"]
    assert result.cases[0].processes[0].observed["page_faults"] >= 0
    assert result.rankings[0].command.startswith("microbench checksum --size=1024 --algorithm=")
    cli(f"digest {QUICKLY}", env=env)


@pytest.fixture
def troublemaker():
    write("site/trouble-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: trouble\nVersion: 1\n")
    entries = """
        [microbench.fixtures]
        absent = no_such_module:X
        aborts = aborts:X
        clock = fine:Fine
        list = fine:Fine
        fine = fine:Fine
        [microbench]
        exits = exits
        raises = raises
    """
    write("site/trouble-1.dist-info/entry_points.txt", entries)
    write("site/aborts.py", "import os; os.abort()")
    write("site/exits.py", "raise SystemExit(4)")
    write(
        "site/fine.py", "import microbench\nclass Fine(microbench.Fixture):\n def run(self): pass"
    )
    hook = "@microbench.hookimpl\ndef microbench_fixtures(): raise KeyError('oops')"
    write("site/raises.py", f"import microbench\n{hook}")
    return {"PYTHONPATH": str(Path("site").resolve())}


def test_broken_and_clashing_plugins_are_named_and_stop_nothing(troublemaker):
    done = cli("list", env=troublemaker)
    assert "fine" in done.stdout
    assert "host's timers" in done.stdout
    for words in ("'absent'", "'aborts'", "'clock' from trouble", "'list' from", "exits", "oops"):
        assert words in done.stderr
    assert "exits (trouble)" in cli(f"fine {QUICKLY}", env=troublemaker).stderr
    assert "no_such_module" in cli("absent", status=2, env=troublemaker).stderr


def test_an_unknown_name_gets_the_nearest():
    assert "Did you mean 'clock'" in cli("clok", status=2).stderr


def test_help_imports_nothing_heavy():
    imported = cli("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "click" in imported
    assert not any(name in imported for name in ("numpy", "scipy", "pyopencl", "matplotlib"))
