"""`--memory` and `--profile`."""

import pstats
from pathlib import Path

import pytest

import microbench
from helpers import QUICKLY, cli, write

SOURCE = """
    import sys, tracemalloc
    from made_up_clock import spend
    kept = []

    def helper(size): return bytes(size)

    def work(size: int = 100_000, leak: int = 0):
        spend(9_000_000 if tracemalloc.is_tracing() or sys.getprofile() else 1_000_000)
        if leak:
            kept.append(bytes(leak))
        return helper(size)
    """


def test_allocations_are_metrics_from_a_pass_of_their_own():
    write("f.py", SOURCE)
    result = microbench.measure("f.py:work", {"processes": 2, "memory": True}, leak=[0, 5000])
    for case, leak in zip(result.cases, (0, 5000), strict=True):
        assert case.p50.value == 1_000_030
        assert case.figure("p50", "peak_memory").value == pytest.approx(100_000 + leak, abs=200)
        assert case.figure("p50", "retained_memory").value == pytest.approx(
            leak, abs=100 * bool(leak)
        )
    assert "100 kB" in microbench.export(result)


def test_allocations_are_gated():
    write("f.py", SOURCE)
    sides, gate = "'run f.py:work' 'run f.py:work --leak 900'", "--processes 8 --fail-slower 5%"
    cli(f"ab {sides} {gate} --memory --json ab.json", 3)
    verdicts = {each.metric: each.verdict for each in microbench.load("ab.json").comparisons}
    assert verdicts == {"host": "same", "peak_memory": "same", "retained_memory": "slower"}
    assert "slower" in cli("show ab.json --format csv").stdout.splitlines()[-1]
    cli(f"ab {sides} {gate} --on peak_memory")

    cli("run f.py:work --processes 6 --memory --json old.json")
    write("f.py", SOURCE.replace("helper(size)\n", "helper(2 * size)\n"))
    cli("run f.py:work --processes 6 --memory --json new.json")
    assert "more memory" in cli("compare old.json new.json --fail-slower 5%", 3).stdout
    cli("run f.py:work --processes 6 --json bare.json")
    assert (
        "--memory"
        in cli("compare old.json bare.json --fail-slower 5% --on peak_memory", None).stdout
    )


def test_profiles_open_in_pstats_and_leave_the_times_alone():
    write("f.py", SOURCE)
    cli(f"run f.py:work --size 1,2 {QUICKLY} --profile out.prof --json r.json")
    assert [case.p50.value for case in microbench.load("r.json").cases] == [1_000_030] * 2

    def calls(file):
        return int(pstats.Stats(str(file)).get_stats_profile().func_profiles["helper"].ncalls)

    each = sorted(Path().glob("out-*.prof"))
    assert [file.name for file in each] == ["out-1-work-size=1.prof", "out-2-work-size=2.prof"]
    assert calls("out.prof") == sum(map(calls, each)) > 2
    for output in ("f.py", "r.json", "nowhere/p.prof"):
        cli(f"run f.py:work --profile {output} --json r.json", 2)
