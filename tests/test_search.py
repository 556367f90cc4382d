"""Searching variants: the space, the strategy, and a search of a fixture."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest

import microbench
from helpers import (
    QUICK,
    QUICKLY,
    cli,
    fixture_file,
    made_up,
    made_up_case,
    start,
    wait_until,
    write,
)
from microbench import InputError, MicrobenchError, export, load
from microbench.output.charts import overview
from microbench.plan.budget import SearchBudget
from microbench.result.conclusions import Ranking, Searched
from microbench.tuning.guided import guided
from microbench.tuning.space import Constraint, SearchSpace, as_tuples
from microbench.tuning.strategies import next_batch

GRID = [dict(zip("abcd", values, strict=True)) for values in itertools.product(range(9), repeat=4)]
VARIANTS = """
    size: int = 1
    a: int = param(0, variant=True)
    b: int = param(0, variant=True)

    def setup(self):
        assert self.a != 3 or self.b > 9

    def run(self):
        pass

    def time_runs(self, count):
        return {"host": [1e6 * (1 + abs(self.a - 7) + abs(self.b - 2))] * count}
"""


def axes(**values):
    return [[{name: value} for value in each] for name, each in values.items()]


def bowl(point):
    return 1 + sum(
        (point[name] - best) ** 2 for name, best in zip("abcd", (1, 7, 4, 2), strict=True)
    )


@pytest.mark.parametrize("offset", [0, -50])
def test_search_finds_the_bottom_of_a_bowl_and_keeps_its_budget(offset):
    batches = []

    def evaluate(batch):
        batches.append(batch)
        return [bowl(each) + offset for each in batch]

    best = microbench.search(GRID, evaluate, 80, seed=1)
    tried = [id(each) for batch in batches for each in batch]
    assert bowl(best) <= 2  # At random, that has a chance of one in ten.
    assert len(tried) == len(set(tried)) == 80
    assert min(map(len, batches)) > 1
    assert microbench.search(GRID, evaluate, 80, seed=1) is best


def test_search_learns_where_configurations_fail():
    costs = []

    def evaluate(batch):
        costs.extend(math.nan if each["a"] > 2 else bowl(each) for each in batch)
        return costs[-len(batch) :]

    assert microbench.search(GRID, evaluate, 80)["a"] <= 2
    assert np.isnan(costs[20:]).mean() < 1 / 3  # Two thirds of the grid fail.


def test_search_takes_any_values_and_refuses_bad_input():
    odd = [{"x": [1], "y": "a"}, {"x": None}, {"x": (2, 2), "y": 1.5}, {"y": "16x4"}] * 2
    odd += [{"x": x, "y": "b"} for x in range(20)]
    assert microbench.search(odd, lambda b: [each.get("y") != 1.5 for each in b], 99)["x"] == (2, 2)
    with pytest.raises(InputError, match="gave 1 costs"):
        microbench.search(GRID, lambda batch: [1.0], 20)
    with pytest.raises(MicrobenchError, match="All 20"):
        microbench.search(GRID, lambda batch: [math.nan] * len(batch), 20)


def test_a_space_is_listed_and_counted_as_brute_force_would():
    rules = [
        Constraint("ac", lambda p: p["a"] < p["c"]),
        Constraint("bc", lambda p: p["b"] + p["c"] != 9),
    ]
    space = SearchSpace(axes(**dict.fromkeys("abcd", range(9))), rules)
    right = [point for point in GRID if all(rule.holds(point) for rule in rules)]
    assert [space.values(point) for point in space.listed] == right
    assert (space.size, space.counted) == (len(right), True)
    assert SearchSpace(axes(a=range(3)), [Constraint("a", lambda p: False)]).size == 0


def test_a_huge_space_with_tight_constraints_is_searched_without_listing_it():
    names = "abcdefghij"
    rules = [Constraint((x, y), lambda p, x=x, y=y: p[x] == p[y]) for x, y in ("af", "bg", "ch")]
    rules.append(Constraint("de", lambda p: p["d"] < p["e"]))
    space, tried = SearchSpace(axes(**dict.fromkeys(names, range(30))), rules), {}
    assert space.listed is None
    assert space.size == pytest.approx(30**5 * 435, rel=0.05)
    while batch := next_batch(guided, space, tried, 60 - len(tried), 0):
        tried |= {point: bowl(space.values(point)) for point in batch}
    assert all(rule.holds(space.values(point)) for point in tried for rule in rules)
    assert len(tried) == 60
    assert (
        len(set(as_tuples(space.sample(np.random.default_rng(0), 500, tried))) - tried.keys())
        == 500
    )


def test_budgets():
    assert [SearchBudget.of(each) for each in ("2k", "90s", "1.5 min", "all")] == [
        *(SearchBudget(2000), SearchBudget(seconds=90), SearchBudget(seconds=90), SearchBudget())
    ]
    for bad in (0, "5m", "0s", "soon", 1e9):
        with pytest.raises(InputError):
            SearchBudget.of(bad)


def test_a_fixtures_search_survives_a_kill():
    line = f"run {fixture_file(VARIANTS)} --a 0..15 --b 0..15 --budget 50 --seed 3 --iterations 2"
    process, journal = start(f"{line} --json r.json"), Path("r.json.journal")
    wait_until(lambda: journal.exists() and journal.read_text().count("\n") > 45)
    process.kill()
    process.communicate()
    before = load(journal).cases

    assert "Winner: Bench a=7 b=2" in cli(f"{line} --json r.json --resume", None).stdout
    result = load("r.json")
    assert [case.name for case in result.cases[: len(before)]] == [case.name for case in before]
    assert len({case.name for case in result.cases}) == len(result.searches[0].cases) == 50
    kept = [
        (a, b) for a, b in zip(before, result.cases, strict=False) if a.measured and not b.finalist
    ]
    assert kept
    assert all(a.processes[0].pid == b.processes[0].pid for a, b in kept)
    assert len(result.cases[result.rankings[0].cases[0]].processes) >= 10


def test_a_time_budget_and_a_grid_past_the_limit():
    file, huge = fixture_file(VARIANTS), {"a": "4..30k", "b": "0..30k"}
    timed = microbench.measure(file, QUICK | {"budget": "1ms"}, size=[1, 2], **huge)
    assert [len(search.cases) for search in timed.searches] == [10, 10]
    default = microbench.measure(file, QUICK | {"max_time": 0.001}, **huge)
    assert default.searches[0].size == 29_997 * 30_001
    for options, given, message in [
        ({"budget": "all"}, huge, "the limit is 100,000"),
        ({"budget": 1}, {"size": [1, 2]}, "none of the swept parameters"),
        ({"search": "gided"}, {}, "Did you mean 'guided'"),
    ]:
        with pytest.raises(InputError, match=message):
            microbench.measure(file, options, **given)


def test_a_plugins_strategy_and_the_same_sample_on_both_sides_of_ab():
    write("site/mine-1.dist-info/METADATA", "Name: mine\nVersion: 1")
    write("site/mine-1.dist-info/entry_points.txt", "[microbench]\nmine = mine")
    plugin = """
        import microbench

        def diagonal(space, tried, count, rng):
            return [(i, i) for i in range(4 + len(tried), 4 + len(tried) + count)]

        @microbench.hookimpl
        def microbench_strategies():
            return {"diagonal": "mine:diagonal"}
    """
    write("site/mine.py", plugin)
    side = f"run {fixture_file(VARIANTS)} --a 4..15 --b 0..15 --budget 3"
    cli(f"{side} --search diagonal {QUICKLY} --json r.json", env={"PYTHONPATH": "site"})
    assert [(c.params["a"], c.params["b"]) for c in load("r.json").cases] == [
        (8, 4),
        (9, 5),
        (10, 6),
    ]
    comparisons = microbench.ab(side, side, options=QUICK).comparisons
    assert [each.ratio.value for each in comparisons] == [1, 1, 1]


def test_too_few_rounds_are_not_a_tie():
    result = microbench.measure(fixture_file(VARIANTS), QUICK, a=[7, 100])
    assert (result.rankings[0].tied, result.rankings[0].untested) == ([], [1])
    assert "Too few rounds" in export(result, "table")


def test_many_parameters_leave_the_figures_in_sight():
    names = [f"DEFINE_{number}" for number in range(14)]
    cases = [
        made_up_case(
            1000 * (1 + at), params={"same": 5} | dict.fromkeys(names, at), tried_after=40 - at
        )
        for at in range(40)
    ]
    for case in cases[5:]:
        case.stopped = "dropped"
    result = made_up(*cases, made_up_case(params=cases[0].params | {names[0]: 99}, status="failed"))
    result.rankings = [Ranking("job", list(range(40)), [2], variants=names)]
    result.searches = [Searched("job", "guided", list(range(40))[::-1], 1e9, False, 0)]
    lines = export(result, "table").splitlines()
    header = next(line for line in lines if line.startswith("rank"))
    assert lines[1].startswith("Winner:")
    assert lines[2] == "Can't be told from it: rank 3."
    assert header.split() == ["rank", "p50", "95%", "interval", *names, "status"]
    assert sum("dropped early" in line for line in lines) == 20
    assert sum(" 99 " in line and "failed" in line for line in lines) == 1
    assert export(result, "markdown").count("dropped early") == 35
    matter, _, progress = (chart.axes[0] for _, chart in overview(result))
    assert [label.get_text() for label in matter.get_yticklabels()] == names
    assert progress.lines[1].get_ydata()[-1] == cases[0].p50.value
