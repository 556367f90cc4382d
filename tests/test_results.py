"""Result files."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers import cli, made_up, made_up_case, write
from microbench import export, load, report, save
from microbench.output.formats.plugin import FORMATS

FORMAT_1 = Path(__file__).parent / "data" / "format-1"

values = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text() | st.floats(0, 1e9)
arrays = st.lists(st.lists(st.floats(0, 1e15), min_size=1, max_size=9), min_size=1, max_size=7)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.text(), values, max_size=3), arrays, st.binary())
def test_a_result_comes_back_as_it_was_saved(params, samples, picture):
    case = made_up_case(params=params, arrays=map(np.array, samples), attachments={"p": picture})
    save(made_up(case), "r.json")
    (loaded,) = load("r.json").cases
    assert repr(loaded.params) == repr(params)
    assert [list(each) for each in loaded.by_process()] == samples
    assert (loaded.metrics, loaded.attachments) == (case.metrics, case.attachments)


@pytest.mark.parametrize("file", sorted(FORMAT_1.glob("*.json")), ids=lambda file: file.stem)
def test_format_1_opens_whole(file):
    """Never regenerate these files: they stand for those that users have saved."""

    def contained(old, new):
        if isinstance(old, dict):
            return all(key in new and contained(value, new[key]) for key, value in old.items())
        if isinstance(old, list):
            return len(old) == len(new) and all(map(contained, old, new))
        return old == new

    result = load(file)
    assert contained(json.loads(file.read_text()), json.loads(export(result, "json")))
    assert all(export(result, name) for name in FORMATS)
    report(result, "report.html")


def test_the_least_that_a_file_may_hold():
    metrics = {"host": {"p50": {"value": 5, "low": 4, "high": 6}}}
    case = {"fixture": "f", "params": {"size": 1}, "metrics": metrics}
    case["processes"] = [{"samples": {"host": [5]}}]
    write("r.json", "\ufeff" + json.dumps({"format": 1, "environment": {}, "cases": [case]}))
    assert "5.00 ns (4.00 to 6.00 ns)" in cli("show r.json").stdout


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"format":1,"cases":[{"fix', "truncated"),
        (b"", "truncated"),
        (b'{"benchmarks": []}', "not a microbench result"),
        (b"name,time\n", "not a microbench result"),
        (b"[" * 100_000, "not a microbench result"),
        (b"cos\nsystem\n(S'touch ran'\ntR.", "not a microbench result"),
        (b'{"format":2,"cases":7}', "newer microbench"),
        (b'{"format":1,"cases":[],"rankings":[{"name":"","cases":[3],"tied":[]}]}', "damaged"),
        (b'{"format":1,"cases":[{"fixture":"","params":{},"status":"?"}]}', "status"),
        (b"\x89PNG\xff", "not UTF-8"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_named_and_never_run(content, cause):
    Path("r.json").write_bytes(content)
    error = cli("show r.json", status=2).stderr
    assert "r.json" in error
    assert cause in error
    assert not Path("ran").exists()
