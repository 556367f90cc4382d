"""Tables, exports, charts and the report."""

import csv
import io
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyperf
import pytest
from markdown_it import MarkdownIt
from PIL import Image

from helpers import cli, made_up, made_up_case, write
from microbench import compare, export, load, plot, report, save
from microbench.result import units
from microbench.result.conclusions import Ranking
from microbench.result.model import Case
from test_results import FORMAT_1

NASTY = "=cmd|<script>document.title='ran'</script> *b* [l](http://e.example) $x^$ `c` \x1b[31m"


@pytest.fixture
def result():
    failed = Case(fixture="f", params={"size": 3}, status="failed", reason="no\nluck")
    cases = (made_up_case(1000 * n, n, params={"size": n}, work={"bytes": n}) for n in (1, 2))
    return made_up(*cases, failed)


@pytest.fixture
def nasty():
    fields = {"params": {NASTY: NASTY}, "warnings": [NASTY], "notes": [NASTY]}
    cases = (made_up_case(fixture=NASTY + suffix, **fields) for suffix in "12")
    return made_up(*cases, command=NASTY)


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (51, "ns", "51.0 ns"),
        (999.7, "ns", "1.00 µs"),
        (2.5e9, "ns", "2.50 s"),
        (-1500, "ns", "-1.50 µs"),
        (0, "ns", "0 ns"),
        (3.083e12, "B/s", "3.08 TB/s"),
        (2e6, "draws/s", "2.00 M draws/s"),
    ],
)
def test_units(value, unit, text):
    assert units.quantity(value, unit) == text


def test_one_case_shows_every_figure_and_a_histogram():
    text = export(
        made_up(
            made_up_case(
                arrays=[np.linspace(1e5, 3e5, 200)] * 10,
                work={"launches": 100},
                iteration_name="chain",
            )
        )
    )
    assert re.search(r"host per chain +per launch", text)
    assert re.search(r"p50 +200 µs \(200 to 200 µs\) +2\.00 µs", text)
    assert all(
        name in text for name in ("min", "p25", "p99.9", "max", "mean", "█", "2,000 samples")
    )


def test_csv(result):
    rows = list(csv.DictReader(io.StringIO(export(result, "csv"))))
    assert [row["status"] for row in rows] == ["ok", "ok", "failed"]
    assert float(rows[1]["p50_high"]) == result.cases[1].p50.high
    assert float(rows[1]["bytes_per_second"]) == result.cases[1].rates["bytes"].value
    assert rows[2]["reason"] == "no\nluck"
    raw = csv.DictReader(io.StringIO(export(result, "csv-samples")))
    assert [float(row["value"]) for row in raw] == [s for c in result.cases for s in c.samples()]


def test_the_csv_of_a_comparison_has_its_ratios_and_verdict(result):
    slower = made_up(made_up_case(2000, params={"size": 1}), result.cases[2])
    rows = list(csv.DictReader(io.StringIO(export(compare(result, slower), "csv"))))
    assert [row["verdict"] for row in rows] == ["", "slower", "", "inconclusive", "inconclusive"]
    assert [float(rows[1][name]) for name in ("ratio", "mean_ratio")] == pytest.approx([2, 2], 0.01)


def test_markdown_mentions_nobody_and_no_issue():
    cases = (made_up_case(fixture=name) for name in ("@octocat", "o/r#12 gh-7"))
    shown = MarkdownIt("commonmark").enable("table").render(export(made_up(*cases), "markdown"))
    assert not re.search(r"@\w|#\d|gh-\d", shown)
    assert "<td>@octocat</td>" in shown.replace("\u200b", "")


def test_gbench_has_a_repetition_per_process(result):
    every = json.loads(export(result, "gbench"))["benchmarks"]
    rows = [row for row in every if row["run_type"] == "iteration"]
    aggregates = {row["aggregate_name"]: row for row in every[10:14]}
    assert aggregates["mean"]["name"] == "made-up size=1_mean"
    assert aggregates["median"]["real_time"] == np.median([row["real_time"] for row in rows[:10]])
    assert aggregates["cv"]["aggregate_unit"] == "percentage"
    assert [row["name"] for row in rows] == ["made-up size=1"] * 10 + ["made-up size=2"] * 10
    assert rows[0]["real_time"] == np.median(result.cases[0].by_process()[0])
    assert (rows[0]["time_unit"], rows[0]["iterations"], rows[0]["threads"]) == ("ns", 200, 1)


def test_github_action_benchmark(result):
    rows = json.loads(export(result, "github-action-benchmark"))
    assert [(row["unit"], row["value"]) for row in rows] == [
        ("ns", case.p50.value) for case in result.cases[:2]
    ]
    assert rows[0]["range"].startswith("± ")


def test_the_real_pyperf_reads_and_compares_the_export(result):
    write("a.json", export(result, "pyperf"))
    slower = made_up_case(3000, samples=77, params={"size": 1})
    write("b.json", export(made_up(slower, made_up_case(arrays=np.zeros((2, 2)))), "pyperf"))
    first = pyperf.BenchmarkSuite.load("a.json").get_benchmark("made-up size=1")
    assert first.get_nrun() == 10
    assert first.median() == pytest.approx(result.cases[0].p50.value / 1e9)
    for words, expected in (("stats b.json", "3.00 us"), ("compare_to a.json b.json", "x slower")):
        done = subprocess.run([sys.executable, "-m", "pyperf", *words.split()], capture_output=True)
        assert expected in done.stdout.decode(), done.stderr


def test_names_stay_text_in_terminals_spreadsheets_and_markdown(nasty):
    assert "\x1b" not in export(nasty)
    for name in ("csv", "csv-samples"):
        cells = (cell for row in csv.reader(io.StringIO(export(nasty, name))) for cell in row)
        assert not any(cell.startswith("=") for cell in cells)
    html = MarkdownIt("commonmark").enable("table").render(export(nasty, "markdown"))
    assert set(re.findall(r"<(\w+)", html)) <= {
        "h3",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "ul",
        "li",
    }
    assert "=cmd|&lt;script&gt;" in html


def test_plots(result, nasty):
    save(result, "r.json")
    cli("show r.json --plot chart.png")
    assert Image.open("chart.png").width > 500
    plot(nasty, "chart.svg")
    assert "<script" not in Path("chart.svg").read_text()


def test_an_unknown_format_names_the_nearest(result):
    save(result, "r.json")
    assert "Did you mean 'markdown'" in cli("show r.json --format markdwn", status=2).stderr


def test_a_report_never_replaces_its_input(result):
    save(result, "r.json")
    save(result, "other.json")
    cli("report r.json -o r.json", status=2)
    cli("report other.json -o r.json", status=2)
    assert len(load("r.json").cases) == 3


def test_a_report_of_200_cases_has_every_row_and_a_heat_map(monkeypatch):
    monkeypatch.setattr("microbench.output.report.page.MOST_DETAILED", 2)
    grid = [{"a": a, "b": b} for a in range(20) for b in range(10)]
    result = made_up(*(made_up_case(1000 + n, n, 6, 9, params=p) for n, p in enumerate(grid)))
    result.rankings = [Ranking("made-up", list(range(200)), [])]
    report(result, "report.html")
    page = Path("report.html").read_text()
    assert all(f"<td>{point['a']}</td><td>{point['b']}</td>" in page for point in grid)
    assert "p50 by parameter" in page
    assert len(page) < 4_000_000


def test_the_report_in_a_browser(program, nasty):
    browser = program("chromium")
    save(nasty, "nasty.json")
    cli(f"report nasty.json {shlex.join(map(str, FORMAT_1.glob('*.json')))} -o report.html")
    flags = "headless disable-gpu no-first-run disable-background-networking disable-sync dump-dom"
    words = [f"--{flag}" for flag in flags.split()] + ["--no-sandbox"] * (os.geteuid() == 0)
    words += ["--disable-component-update", "--user-data-dir=profile", "--screenshot=page.png"]
    url = Path("report.html").resolve().as_uri()
    dom = subprocess.run([browser, *words, url], capture_output=True, text=True, timeout=120).stdout
    assert "<title>microbench: nasty.json" in dom
    assert "<script" not in dom
    assert not re.search(r'(src|href)="(?!data:|#)', dom)
    for words in ("Dispatch costs", "Ratios with", "Time against size", "filtered", "Environment"):
        assert words in dom
    assert len(Image.open("page.png").convert("RGB").getcolors(1 << 24)) > 20
