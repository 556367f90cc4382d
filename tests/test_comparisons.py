"""`ab` and `compare`. Live sides are ranked on a figure that they make up, so nothing is timed."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from helpers import cli, fixture_file, made_up, made_up_case, write
from microbench import InputError, ab, compare, job, load, save
from microbench.result.model import Case

COSTS = """
    cost: float = 100.0
    size: int = 1
    ranked_on = "cost"
    def run(self):
        if self.cost == 13: os.abort()
    def verify(self):
        assert self.cost != 7
    def metrics(self):
        return {"cost": self.cost * FACTOR * float(os.environ.get("TAX", 1)) + os.getpid() % 9 / 99}
"""
FEW = "--iterations 1 --warmup 0"


@pytest.fixture(autouse=True)
def costs(in_an_empty_folder):
    fixture_file(COSTS, top="FACTOR = 1")


@pytest.mark.parametrize(
    ("b", "options", "verdict", "status"),
    [
        ("--cost 100", "--fail-slower 5%", "same", 0),
        ("--cost 112", "", "slower", 0),
        ("--cost 112", "--fail-slower 5%", "slower", 3),
        ("--cost 103", "--fail-slower 5%", "same", 0),
        ("--cost 80", "--fail-slower 5%", "faster", 0),
        ("--env TAX=2", "--fail-slower 5%", "slower", 3),
        ("--cost 7", "--fail-slower 5%", "inconclusive", 1),
        ("--cost 13", "", "inconclusive", 1),
        ("--cost 200", "--processes 3", "inconclusive", 0),
        ("--cost 200", "--max-time 0.01 --fail-slower 5%", "inconclusive", 3),
        ("--cost 200", "--processes 3 --fail-inconclusive", "inconclusive", 3),
    ],
)
def test_verdicts_and_exit_statuses(b, options, verdict, status):
    shown = cli(
        f"ab 'run bench.py' 'run bench.py {b}' {options} {FEW} --json r.json", status
    ).stdout
    result = load("r.json")
    assert [each.verdict for each in result.comparisons] == [verdict]
    assert verdict in shown
    if verdict != "inconclusive":
        assert [(case.stopped, len(case.processes)) for case in result.cases] == [
            ("settled", 10)
        ] * 2


def test_a_gate_that_could_not_trip_is_refused_and_the_count_it_names_is_enough():
    line = f"ab 'run bench.py' 'run bench.py --cost 200' --fail-slower 5% {FEW} --processes"
    assert "needs at least 7 processes" in cli(f"{line} 6", status=2).stderr
    cli(f"{line} 7", status=3)


def test_a_gate_fails_where_b_lacks_a_benchmark_and_says_so_in_a_line():
    entry = '[[benchmark]]\nname = "{}"\nfixture = "bench.py"\n'
    for name, benchmarks in {"a": ["kept", "old"], "b": ["kept", "new"], "c": ["kept"]}.items():
        write(f"{name}.toml", "".join(map(entry.format, benchmarks)))
    gate = f"--fail-slower 5% {FEW} --processes 7"
    (line,) = cli(f"ab 'suite a.toml' 'suite b.toml' {gate} --json r.json", 3).stderr.splitlines()
    assert "could not decide on 2 of 3, so it fails (A: old: missing from B" in line
    assert (load("r.json").ok, load("r.json").passed) == (True, False)
    cli(f"ab 'suite a.toml' 'suite b.toml' {gate} --allow-missing")
    assert "could not decide on 1 of 2" in cli(f"ab 'suite c.toml' 'suite b.toml' {gate}").stderr


def test_two_checkouts_with_the_same_module_names_stay_apart():
    for folder, factor in (("old", 1), ("new", 2)):
        fixture_file(COSTS, f"{folder}/bench.py", top="from library import FACTOR")
        write(f"{folder}/library.py", f"FACTOR = {factor}")
    sides = job("old/bench.py"), job("new/bench.py"), "TAX=3 microbench run old/bench.py"
    result = ab(*sides, options={"iterations": 1})
    assert [each.ratio.value for each in result.comparisons] == pytest.approx([2, 3], rel=0.01)
    assert result.regressed


def test_a_side_can_use_a_python_without_microbench():
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "other"], check=True)
    fixture_file(COSTS, top="FACTOR = 2 if sys.prefix.endswith('other') else 1")
    result = ab("run bench.py", "run bench.py --python other/bin/python", options={"iterations": 1})
    assert result.comparisons[0].ratio.value == pytest.approx(2, rel=0.01)


def test_sweeps_pair_up_and_the_rest_is_listed():
    result = ab("run bench.py --size 1,2,3", "run bench.py --size 4,3,2", options={"processes": 1})
    pairs = [(each.a, each.b) for each in result.comparisons]
    assert pairs == [(None, 3), (2, 4), (1, 5), (0, None)]


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ("run bench.py --cots 1", "Side B: No such option"),
        ("run bench.py --processes 3", "give it to ab itself"),
        ("run bench.py --size 0.5", "Side B: --size"),
        ("show x", "Side B: it must start with"),
        ("run 'unclosed", "Side B"),
    ],
)
def test_bad_sides(side, message):
    with pytest.raises(InputError, match=message):
        ab("run bench.py", side)


def test_suites_as_sides_keep_their_own_thresholds():
    entry = '[[benchmark]]\nname = "{}"\nfixture = "bench.py"\nthreshold = "{}"\n'
    write("s.toml", entry.format("loose", "50%") + entry.format("tight", "1%"))
    result = ab("suite s.toml", "TAX=1.1 suite s.toml", options={"iterations": 1})
    assert [each.verdict for each in result.comparisons] == ["same", "slower"]


def test_a_changed_suite_pairs_only_what_both_have():
    entry = '[[benchmark]]\nname = "{}"\nfixture = "bench.py"\nparams.size = {}\n'
    write("a.toml", entry.format("old", 1))
    write("b.toml", 'threshold = "900%"\n' + entry.format("old", [1, 4]) + entry.format("new", 1))
    result = ab("suite a.toml", "suite b.toml", options={"processes": 1})
    assert [(each.a, each.b) for each in result.comparisons] == [(0, 1), (None, 2), (None, 3)]
    assert result.comparisons[0].threshold == 0.02


def test_the_default_budget_stretches_until_many_cases_can_have_verdicts(monkeypatch):
    monkeypatch.setattr("microbench.engine.paired._ONE_PAIR_SECONDS", 1e-3)
    sides = (f"run bench.py --size 1..20 --cost {cost}" for cost in (100, 200))
    assert {each.verdict for each in ab(*sides).comparisons} == {"slower"}


def run_at(level, seed=0, **environment):
    return made_up(made_up_case(level, seed), **environment)


def test_compare_allows_for_drift_between_runs():
    def verdict(old, new, **settings):
        return compare(old, run_at(new), **settings).comparisons[0].verdict

    assert verdict(run_at(1000), 1060) == "inconclusive"
    assert verdict(run_at(1000), 1060, noise="1%") == "slower"
    assert verdict(run_at(1000), 1500) == "slower"
    assert verdict([run_at(1000 + seed, seed) for seed in range(5)], 1060) == "slower"
    assert verdict([run_at(level) for level in (700, 1000, 1400)], 1500) == "inconclusive"


def test_compare_names_a_step_in_its_baselines_and_judges_from_after_it():
    baselines = [run_at(level + seed, seed) for seed, level in enumerate([1000] * 4 + [1300] * 3)]
    result = compare(baselines, run_at(1450))
    assert "hold a step of +30%, so only the 3 after it" in result.notes[0]
    assert result.comparisons[0].verdict == "slower"
    assert result.comparisons[0].ratio.value == pytest.approx(1450 / 1305, rel=0.01)
    blip = [run_at(level, seed) for seed, level in enumerate([1000, 1000, 1300, 1000, 1000])]
    assert "step" not in " ".join(compare(blip, run_at(1000)).notes)


def test_compare_judges_the_mean_too():
    pausing = made_up(made_up_case(arrays=np.tile([1000.0] * 19 + [201_000], (10, 10))))
    assert compare(run_at(1000), pausing).regressed
    assert not compare(run_at(1000), pausing, on="p50").regressed
    with pytest.raises(InputError, match="Choose from: mean, p50, p90, p99"):
        compare(pausing, pausing, on="max")


def test_compare_corrects_for_the_number_of_cases():
    def width(count):
        result = made_up(*(made_up_case(params={"n": n}) for n in range(count)))
        return compare(result, result).comparisons[0].ratio.precision

    assert width(30) > 1.5 * width(1)


def test_compare_lists_missing_cases_and_what_differed():
    def cases(*sizes, level):
        return (made_up_case(level, params={"size": size}) for size in sizes)

    save(made_up(*cases(1, 2, level=1000), governor="performance", date="1"), "old.json")
    save(made_up(*cases(2, 3, level=2000), governor="powersave", date="2"), "new.json")
    shown = cli("compare old.json new.json --fail-slower 5% --json c.json", status=3).stdout
    assert all(words in shown for words in ("missing from A", "missing from B", "slower"))
    assert "governor was performance, and is powersave" in shown
    assert "date" not in shown
    assert load("c.json").regressed
    before = Path("old.json").read_bytes()
    cli("compare old.json new.json --json old.json", status=2)
    assert Path("old.json").read_bytes() == before


def test_compare_points_to_ab_and_never_passes_a_wrong_side():
    save(run_at(1000), "old.json")
    save(made_up(Case(fixture="made-up", params={}, status="wrong", reason="no")), "wrong.json")
    assert not compare(run_at(1000), made_up(made_up_case(fixture="other"))).ok
    assert "microbench ab" in cli("compare old.json old.json").stdout
    assert "B is wrong" in cli("compare old.json wrong.json", status=1).stdout
