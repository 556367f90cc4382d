"""`history`, its report, and `bisect`."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import microbench
from helpers import QUICK, ROOT, cli, made_up, made_up_case, write
from microbench.stats.changes import changes
from test_base_revision import BENCH, git, project  # noqa: F401


def noisy(count, seed=0):
    return 1000 * np.exp(np.random.default_rng(seed).normal(0, 0.01, count))


def save_series(levels, folder="h", name="made-up", **facts):
    Path(folder).mkdir(exist_ok=True)
    for number, level in enumerate(levels):
        case = made_up_case(level, number, samples=10, fixture=name)
        known = {"commit": f"c{number:09}", "cpu": "X", "cpus": 2, "system": "Linux 1 x86_64"}
        microbench.save(made_up(case, **known | facts), f"{folder}/{number}.json")


def test_flat_series_seldom_have_a_step_and_steps_are_placed():
    assert sum(bool(changes(noisy(50, seed)).steps) for seed in range(100)) <= 3
    step = 1.03 ** (np.arange(50) >= 31)
    found = [changes(noisy(50, seed) * step).steps for seed in range(100)]
    assert sum(len(each) == 1 and abs(next(iter(each)) - 31) <= 1 for each in found) >= 90
    assert sum(not ratio.excludes(1.03) for each in found for ratio in each.values()) >= 88


@pytest.mark.parametrize("at", [0, 20, 49])
def test_a_blip_is_no_step(at):
    series = noisy(50) * np.where(np.arange(50) == at, 3, 1)
    assert (changes(series).steps, changes(series).drift) == ({}, None)


def test_drift_is_told_from_steps():
    slow = noisy(60) * np.geomspace(1, 1.2, 60)
    assert (changes(slow).steps, changes(slow).drift.value) == ({}, pytest.approx(1.2, abs=0.02))
    both = changes(slow * 1.3 ** (np.arange(60) >= 20))
    assert {at: round(ratio.value, 1) for at, ratio in both.steps.items()} == {20: 1.3}
    assert both.drift.value == pytest.approx(1.2, abs=0.03)
    assert list(changes(np.repeat([5.0, 6.0, 5.0], [5, 2, 5])).steps) == [5, 7]


def test_a_step_has_its_size_and_commits_and_fails_a_gate_while_it_stands():
    save_series(noisy(12) * np.repeat([1, 1.3], [7, 5]))
    save_series(noisy(12) * 5, "h/other", cpu="Y")
    write("h/notes.json", "[1]")
    done = cli("history h --fail-slower 5% --format json", 3)
    assert "notes.json" in done.stderr
    stepped, flat = sorted(json.loads(done.stdout)["trends"], key=lambda each: not each["steps"])
    (step,) = stepped["steps"]
    assert (step["before"]["commit"][-1], step["after"]["commit"][-1]) == ("6", "7")
    assert step["ratio"]["low"] < 1.3 < step["ratio"]["high"]
    assert (flat["steps"], len(flat["runs"])) == ([], 12)
    assert "| slower, and it stands" in cli("history h --format markdown").stdout
    cli("history h --fail-slower 50%")
    save_series(noisy(16) * np.repeat([1, 1.3, 1], [7, 5, 4]))
    assert "faster" in cli("history h --fail-slower").stdout
    assert "not a microbench result" in cli("history h/notes.json", 2).stderr


def test_pauses_show_in_the_mean():
    def result(pause):
        arrays = np.full((10, 100), 1000.0)
        arrays[:, 0] += pause
        return made_up(made_up_case(arrays=arrays))

    history = microbench.history([result(100_000 * (number > 4)) for number in range(9)])
    assert history.regressed
    assert [(each.figure, len(each.steps)) for each in history.trends] == [("p50", 0), ("mean", 1)]


def test_a_case_that_no_longer_gives_a_figure_fails_a_gate():
    results = [made_up(made_up_case(), commit=f"c{number}") for number in range(5)]
    results[2].cases[0].status = "timeout"
    assert not microbench.history(results).regressed
    history = microbench.history(results[:3])
    assert (history.regressed, "no figure at c2: timeout" in history.warnings[0]) == (True, True)


def test_the_step_of_a_removed_case_stands_no_longer():
    def results(name_lists):
        levels = {"slow": noisy(14) * np.repeat([1, 1.3], [6, 8])}
        return [
            made_up(
                *(made_up_case(levels.get(n, noisy(14))[at], at, fixture=n) for n in names),
                commit=f"c{at}",
            )
            for at, names in enumerate(name_lists)
        ]

    both = [("slow", "flat")] * 11
    assert microbench.history(results([*both, ("flat",)])).regressed
    assert microbench.history(results([*both, *[("another suite",)] * 3])).regressed
    history = microbench.history(results([*both, ("flat",), ("flat",)]))
    assert not history.regressed
    assert history.warnings == ["slow ends at c10, so its slowdown no longer stands."]


def test_interpreters_have_trends_of_their_own():
    results = [
        made_up(made_up_case(level), versions={"python": version})
        for level, version in [(1000, "3.13.0")] * 4 + [(2000, "3.11.2"), (2000, "3.11.9")] * 2
    ]
    history = microbench.history(results)
    assert ([len(each.runs) for each in history.trends], history.regressed) == ([4, 4], False)


def test_commits_of_one_second_keep_their_order(project, monkeypatch):  # noqa: F811
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    project()
    git("commit -q --allow-empty -m second")
    newer = microbench.measure("clock", QUICK)
    git("checkout -q HEAD^")
    history = microbench.history([newer, microbench.measure("clock", QUICK)])
    assert history.runs[-1].commit == newer.environment["commit"]


def test_the_first_releases_files_join_new_ones():
    old = ROOT / "tests" / "data" / "format-1"
    newer = microbench.load(old / "sweep.json")
    newer.environment |= {"commit": "abc", "commit_date": "2001-01-01"}
    history = microbench.history([newer, old])
    assert max(len(trend.runs) for trend in history.trends) == 2
    assert history.runs[-1].commit == "abc"
    assert any("ab.json is a comparison" in text for text in history.warnings)


def test_the_report_draws_trends_and_only_the_latest_result():
    save_series(noisy(10) * np.repeat([1, 1.3], 5), name="<b>")
    cli("report h -o page.html")
    page = Path("page.html").read_text()
    assert (page.count("<section"), page.count('alt="&lt;b&gt;, on machine')) == (2, 1)


def test_a_result_has_its_commit_and_its_kind_of_machine(project):  # noqa: F811
    def facts(file="bench/plain.py"):
        return microbench.measure(file, QUICK).environment

    write("bench/plain.py", "def bench_it(): pass")
    assert "commit" not in facts()
    cost = project()
    write("result.json", "")
    assert (facts()["commit"], facts()["dirty"]) == (git("rev-parse HEAD").decode().strip(), False)
    assert facts(shutil.copy("bench/plain.py", "new.py"))["dirty"]
    cost.write_text("")
    assert facts()["dirty"]
    assert facts()["machine"] not in subprocess.getoutput("uname -a")


@pytest.mark.parametrize("broken", [None, 3])
def test_bisect_finds_the_commit(project, broken):  # noqa: F811
    cost = project()
    for number in range(1, 7):
        cost.write_text(
            "raise" if number == broken else f"COST = {10_000 + 3000 * (number >= 4)}  # {number}"
        )
        git(f"commit -qam 'change {number}'")
    write("bench/b.py", f"{BENCH}def bench_other(): spend(500)")
    few = "--processes 8 --iterations 1 --warmup 0 --batch 1"
    said = cli(f"bisect HEAD~6..HEAD 'run bench' {few} --json ../r.json").stdout
    commits = git("rev-parse HEAD~3 HEAD~2").decode().split()[not broken :]
    assert microbench.load("../r.json").environment["bisect"]["commits"] == commits
    assert "change 4" in said
    if not broken:
        assert "No case is shown" in cli(f"bisect HEAD~1.. 'run bench' {few}", 1).stdout
        assert "not a range" in cli("bisect HEAD..HEAD~1 'run bench'", 2).stderr
