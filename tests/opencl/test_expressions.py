"""The sizes of a kernel job."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from microbench import InputError
from microbench.opencl.kernel.expressions import Evaluator, sides
from microbench.plan import numbers
from test_syntax import SIZES, small

evaluate = Evaluator()


@pytest.mark.parametrize(("text", "value"), SIZES.items())
def test_sizes_mean_the_same_in_expressions(text, value):
    assert evaluate.number(text.replace(" ", ""), {}) == value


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
