"""Sizes, ranges and options."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from microbench import InputError, Options
from microbench.plan import numbers

small = st.integers(1, 5000)


SIZES = {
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
}


@pytest.mark.parametrize(("text", "value"), SIZES.items())
def test_sizes(text, value):
    assert numbers.integer(text) == value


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
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        Options.of(options)
