"""Sizes, ranges and expressions."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from microbench import InputError, Options
from microbench.plan import numbers
from microbench.plan.expressions import Evaluator, sides

evaluate = Evaluator()
small = st.integers(1, 5000)


@pytest.mark.parametrize(
    ("text", "value"),
    {
        "4096": 4096,
        "1e6": 10**6,
        "4k": 4000,
        "4K": 4000,
        "4Ki": 4096,
        "64MiB": 2**26,
        "1.5GB": 1_500_000_000,
        "2^20": 2**20,
        "2**3": 8,
        "1_000": 1000,
        "0x10": 16,
        "4 B": 4,
        "9007199254740993": 2**53 + 1,
    }.items(),
)
def test_sizes_mean_the_same_alone_and_in_expressions(text, value):
    assert numbers.integer(text) == value
    assert evaluate.number(text.replace(" ", ""), {}) == value


@pytest.mark.parametrize("text", ["", "1.5", "4m", "nan", "inf", "1e999", "9^999", "k", "９", True])
def test_what_is_not_a_size(text):
    with pytest.raises(InputError):
        numbers.integer(text)


@given(small, small, small)
def test_ranges_match_pythons(start, length, step):
    stop = start + length
    assert numbers.sweep(f"{start}..{stop}+{step}") == list(range(start, stop + 1, step))


@given(small, st.integers(0, 10), st.integers(2, 10))
def test_multiplying_ranges_hold_both_ends(start, count, factor):
    values = [start * factor**power for power in range(count + 1)]
    assert numbers.sweep(f"{start}..{values[-1]}*{factor}") == values


def test_ranges_are_exact_and_take_any_size():
    assert numbers.sweep("0.1..0.3+0.1")[-1] == Fraction(3, 10)
    assert numbers.sweep("2**2..1e+1*2") == [4, 8]


@pytest.mark.parametrize("text", ["5..1", "1..1e12", "0..8*2", "1..8*1", "1..8+0", "1,000"])
def test_bad_ranges(text):
    with pytest.raises(InputError):
        numbers.sweep(text)


@given(st.text("0123456789.,+-*/^()ekKMiBxn <>&|!'_[]", max_size=14))
def test_any_text_gives_a_value_or_a_clear_error(text):
    for parse in (numbers.integer, numbers.sweep, lambda t: evaluate.size(t, {"n": 4})):
        try:
            assert parse(text) is not None
        except InputError as error:
            assert str(error)


@given(small, small, small)
def test_expressions_are_exact(a, b, c):
    assert evaluate.number("(a+b)/c - a^2", {"a": a, "b": b, "c": c}) == Fraction(a + b, c) - a * a
    assert evaluate.value("a<b && !(b<c) || a==c", {"a": a, "b": b, "c": c}) == (
        (a < b and b >= c) or a == c
    )


@pytest.mark.parametrize(
    "text",
    [
        "9^9^9",
        "1<<10^9",
        "'a'*10^9",
        "n.real",
        "open('x')",
        "[1]",
        "1/0",
        "1+" * 300 + "1",
        "2^0.5",
    ],
)
def test_expressions_past_a_limit_are_refused(text):
    with pytest.raises(InputError):
        evaluate.value(text, {"n": 1})


@pytest.mark.parametrize(
    ("text", "parts"),
    {
        "16x16": ("16", "16"),
        "nx": ("nx",),
        "nxxny": ("nx", "ny"),
        "nx/2 x max(ny,4)": ("nx/2", "max(ny,4)"),
        "1Kix2x3": ("1Ki", "2", "3"),
    }.items(),
)
def test_shapes(text, parts):
    assert sides(text, {"nx", "ny"}) == parts


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": 2}, "as 2%"),
        ({"processes": 0}, "--processes"),
        ({"iterations": 1.5}, "whole"),
        ({"iterations": "1e8", "processes": 10}, "limit"),
        ({"max_time": -1}, "--max-time"),
        ({"affinity": "left"}, "CPUs"),
        ({"proceses": 3}, "Did you mean 'processes'"),
        ({"resume": True}, "--json"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        Options.of(options)
