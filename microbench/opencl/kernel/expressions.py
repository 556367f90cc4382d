"""Size expressions such as `n/W` or `2^20`, in exact arithmetic, and shapes such as `16x16`."""

import ast
import math
import operator
import re
from collections.abc import Callable, Collection, Mapping
from fractions import Fraction
from functools import lru_cache
from itertools import combinations, pairwise
from typing import Any, TypeAlias

from simpleeval import InvalidExpression, SimpleEval

from microbench import InputError
from microbench.extension import unknown
from microbench.extension.commands import numbers

Number: TypeAlias = int | Fraction
Scope: TypeAlias = Mapping[str, Number | str]

MAX_LENGTH = 400
_MAX_BITS = 4096
_TOKEN = re.compile(
    rf"""("[^"]*"|'[^']*'|0[xX][0-9a-fA-F]+\b|[A-Za-z_]\w*)|({numbers.DECIMAL}{numbers.SUFFIX}?)f?|&&|\|\||!(?!=)|\^""",
    re.ASCII,
)
_FROM_C = {"&&": " and ", "||": " or ", "!": " not ", "^": "**"}
_FUNCTIONS = {"min": min, "max": max, "abs": abs, "ceil": math.ceil, "floor": math.floor}
_SYNTAX = (
    ast.Constant,
    ast.Name,
    ast.BinOp,
    ast.UnaryOp,
    ast.BoolOp,
    ast.Compare,
    ast.Call,
    ast.IfExp,
)


def _bounded(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Number]:
    def apply(left: Any, right: Any) -> Number:
        if isinstance(left, str) or isinstance(right, str):
            raise TypeError("text is not a number")
        if function in (operator.pow, operator.lshift) and (right % 1 or abs(right) > 1024):
            raise OverflowError("a power or shift must be whole and at most 1024")
        value = function(Fraction(left) if function is operator.pow else left, right)
        if max(value.numerator.bit_length(), value.denominator.bit_length()) > _MAX_BITS:
            raise OverflowError("the value is too large")
        return int(value) if value.denominator == 1 else Fraction(value)

    return apply


_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: Fraction,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
}
_EVALUATOR = SimpleEval(functions=_FUNCTIONS)
_OPERATORS = _EVALUATOR.operators | {node: _bounded(each) for node, each in _ARITHMETIC.items()}


class Evaluator:
    """Evaluates expressions over some names. One is reused, since making it is slow."""

    def __init__(self) -> None:
        self._evaluator = SimpleEval(_OPERATORS, _FUNCTIONS)

    def value(self, text: str, scope: Scope) -> Any:
        """The value of an expression."""
        for name in names_in(text):
            if name not in scope:
                raise InputError(f"In {text!r}: {unknown('name', name, scope)}")
        self._evaluator.names = scope
        try:
            return self._evaluator.eval(text, _parse(text))
        except ZeroDivisionError:
            raise InputError(f"{text!r} divides by zero.") from None
        except (InvalidExpression, ArithmeticError, TypeError, ValueError) as error:
            raise InputError(f"Can't work out {text!r}: {error}") from None

    def number(self, text: str, scope: Scope) -> Number:
        """The value of an expression that must be a number."""
        if not isinstance(value := self.value(text, scope), int | Fraction):
            raise InputError(f"{text!r} is {value!r}, not a number.")
        return value

    def size(self, text: str, scope: Scope) -> Number:
        """The value of an expression that must be above zero. It may be a fraction."""
        if not 0 < (value := self.number(text, scope)) < 2**63:
            raise InputError(f"{text!r} is not a size: it must be above 0 and below 2^63.")
        return value


@lru_cache(maxsize=4096)
def names_in(text: str) -> frozenset[str]:
    """The names that an expression uses."""
    found = (node.id for node in ast.walk(_parse(text)) if isinstance(node, ast.Name))
    return frozenset(found) - _FUNCTIONS.keys()


def sides(text: str, names: Collection[str]) -> tuple[str, ...]:
    """The expressions of a shape. Since names can hold an x, the fewest cuts that parse win."""
    text = text.replace("×", "x")
    _check_length(text)
    places = [match.start() for match in re.finditer("x", text)][:16]
    for count in range(4):
        for cuts in combinations(places, count):
            parts = tuple(text[a + 1 : b].strip() for a, b in pairwise((-1, *cuts, len(text))))
            try:
                if all(name in names for part in parts for name in names_in(part)):
                    return parts
            except InputError:
                continue
    for name in names_in(text):  # If the whole does not parse, this raises for that.
        if name not in names:
            raise InputError(f"In {text!r}: {unknown('name', name, names)}")
    return (text,)


def split_list(text: str, separator: str = ",") -> list[str]:
    """Split at the separators that are outside brackets."""
    items, depth = [""], 0
    for letter in text:
        depth += (letter == "(") - (letter == ")")
        if letter == separator and depth == 0:
            items.append("")
        else:
            items[-1] += letter
    return [item.strip() for item in items]


@lru_cache(maxsize=4096)
def _parse(text: str) -> ast.expr:
    _check_length(text)
    try:
        tree = ast.parse(_TOKEN.sub(_translate, text).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"{text!r} is not an expression like 4096, 64Ki or n/W.") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.expr) and not isinstance(node, _SYNTAX):
            raise InputError(f"{text!r} may hold only numbers, names, arithmetic and comparisons.")
    return tree


def _check_length(text: str) -> None:
    if len(text) > MAX_LENGTH:
        raise InputError(f"An expression may have {MAX_LENGTH} characters; one has {len(text):,}.")


def _translate(match: re.Match[str]) -> str:
    if match[2]:
        number = numbers.exact(match[2])
        return f" {number} " if number.denominator == 1 else f" ({number}) "
    return match[1] or _FROM_C[match[0]]
