"""Job files in T1, the format that Kernel Tuner and other auto-tuners share."""

import ast
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
from simpleeval import EvalWithCompoundTypes, InvalidExpression

from microbench import InputError
from microbench.extension.commands import numbers
from microbench.opencl.kernel.spec import KernelSpec

_TYPES = {"bool": "uchar", "int8": "char", "int16": "short", "int32": "int", "int64": "long"}
_TYPES |= {f"u{name}": f"u{ours}" for name, ours in _TYPES.items()}
_STRATEGIES = {"random": "random", "random_sample": "random"}
_WHOLE_GRID = ("brute_force", "deterministic")
_AXES = "XYZ"


class _Table(msgspec.Struct, rename="pascal"):
    """Keys that no subclass names are ignored."""


class _Parameter(_Table):
    name: str
    values: str | list[Any]


class _Condition(_Table):
    expression: str


class _Space(_Table):
    tuning_parameters: list[_Parameter]
    conditions: list[_Condition] = []


class _Argument(_Table):
    name: str = ""
    target_name: str = ""
    type: str = "custom"
    memory_type: str = "Vector"
    size: int | str | None = None
    fill_type: str = "Constant"
    fill_value: int | float = 0
    data_source: str = ""
    validation_threshold: float | None = None


class _Kernel(_Table):
    language: str
    kernel_name: str
    kernel_file: str
    local_size: dict[str, str | int]
    global_size: dict[str, str | int] = {}
    global_size_type: str = "OpenCL"
    problem_size: int | list[int] | None = None
    grid_div_x: list[str] = []
    grid_div_y: list[str] = []
    grid_div_z: list[str] = []
    compiler_options: list[str] = []
    arguments: list[_Argument] = []
    reference_arguments: list[_Argument] = []


class _Budget(_Table):
    type: str
    budget_value: float


class _Search(_Table):
    name: str = ""


class _Job(_Table):
    configuration_space: _Space
    kernel_specification: _Kernel
    search: _Search = msgspec.field(default_factory=_Search)
    budget: list[_Budget] = []


def spec_of(given: KernelSpec) -> KernelSpec:
    """The job in a T1 file. Whatever else was given comes before what the file says."""
    path = Path(given.files[0])
    try:
        job = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_Job)
        keywords = _keywords(job, path)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise InputError(f"{path}, read as a T1 job: {error}") from None
    if not given.verify or given.given().keys() & {"reference", "reference_kernel", "check"}:
        del keywords["expect"]
    for name, value in given.given().items():
        if name in ("defines", "args", "types"):
            keywords[name] |= value
        elif name != "files":
            keywords[name] = keywords[name] + value if name in ("where", "build_options") else value
    return KernelSpec(**keywords)


def _keywords(job: _Job, path: Path) -> dict[str, Any]:
    kernel, space = job.kernel_specification, job.configuration_space
    if kernel.language != "OpenCL":
        raise InputError(f"its language is {kernel.language}, and not OpenCL.")
    defines = {each.name: _values(each) for each in space.tuning_parameters}
    problem = [kernel.problem_size] if isinstance(kernel.problem_size, int) else kernel.problem_size
    constants = {**defines, "ProblemSize": problem or []}
    names = [each.name or f"argument{at}" for at, each in enumerate(kernel.arguments)]
    named = dict(zip(names, kernel.arguments, strict=True))
    places = [path.parent / kernel.kernel_file, path.parent.parent / kernel.kernel_file]
    local = [_translated(kernel.local_size.get(axis, 1), constants) for axis in _AXES]
    size = list(_global(kernel, problem or [], local, constants))
    while len(size) > 1 and size[-1] == local[len(size) - 1] == "1":
        size.pop()
    return {
        "files": str(next((each for each in places if each.is_file()), places[0])),
        # Arguments go by position, and their names need not be the kernel's.
        "kernel": f"{kernel.kernel_name}({', '.join(names)})",
        "global_size": tuple(map(_bracketed, size)),
        "local": tuple(map(_bracketed, local[: len(size)])),
        "defines": defines,
        "where": [_translated(each.expression, constants) for each in space.conditions],
        "build_options": ["-Dkernel_tuner", *kernel.compiler_options],
        "args": {name: _argument(each, constants, path.parent) for name, each in named.items()},
        "types": {
            name: _TYPES.get(each.type, each.type)
            for name, each in named.items()
            if each.memory_type != "Scalar" and each.type != "custom"
        },
        **_expected(kernel.reference_arguments, named, constants, path.parent),
        **_search(job, math.prod(map(len, defines.values()))),
    }


def _values(parameter: _Parameter) -> list[Any]:
    values = parameter.values
    found = _evaluated(values, {}) if isinstance(values, str) else values
    return list(found) if isinstance(found, list | tuple | range) else [found]


def _evaluated(text: str, names: Mapping[str, Any]) -> Any:
    """Python's meaning of an expression, which can reach nothing outside it."""

    def short_range(*ends: int) -> list[int]:
        if len(steps := range(*ends)) > numbers.MAX_CASES:
            raise ValueError(f"a range may have {numbers.MAX_CASES:,} values")
        return list(steps)

    functions = {"range": short_range, "min": min, "max": max, "int": int, "len": len}
    try:
        return EvalWithCompoundTypes(
            functions=functions, names={"true": 1, "false": 0, **names}
        ).eval(text)
    except (
        InvalidExpression,
        SyntaxError,
        ArithmeticError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"can't work out {text!r}: {error}") from None


def _translated(text: str | int, constants: Mapping[str, Any]) -> str:
    """A Python expression as one of ours, in which `max(NAME)` has become a number."""

    class Translator(ast.NodeTransformer):
        def visit_Subscript(self, node: ast.expr) -> ast.expr:
            return ast.Constant(_evaluated(ast.unparse(node), constants))

        def visit_Call(self, node: ast.Call) -> ast.AST:
            of_a_list = len(node.args) == 1 and ast.unparse(node.func) in ("min", "max")
            return self.visit_Subscript(node) if of_a_list else self.generic_visit(node)

        def visit_Compare(self, node: ast.Compare) -> ast.AST:
            test, right = node.ops[0], node.comparators[0]
            if not (
                isinstance(test, ast.In | ast.NotIn) and isinstance(right, ast.List | ast.Tuple)
            ):
                return self.generic_visit(node)
            join, each = (ast.Or, ast.Eq) if isinstance(test, ast.In) else (ast.And, ast.NotEq)
            tests: list[ast.expr] = [
                ast.Compare(node.left, [each()], [item]) for item in right.elts
            ]
            return self.generic_visit(ast.BoolOp(join(), tests))

        def visit_BitXor(self, node: ast.AST) -> ast.AST:
            raise InputError(f"{text!r} holds ^, which would be taken for a power.")

    try:
        return ast.unparse(Translator().visit(ast.parse(str(text).strip(), mode="eval")))
    except SyntaxError:
        raise InputError(f"{text!r} is not an expression.") from None


def _global(
    kernel: _Kernel, problem: list[int], local: list[str], constants: Mapping[str, Any]
) -> Iterator[str]:
    """As in Kernel Tuner, a problem's size and its divisors come before GlobalSize."""
    divisors = kernel.grid_div_x, kernel.grid_div_y, kernel.grid_div_z
    for at, axis in enumerate(_AXES):
        if problem and (any(divisors) or not kernel.global_size):
            side = [*problem, 1, 1][at]
            by = (
                "*".join(_bracketed(_translated(each, constants)) for each in divisors[at])
                or local[at]
            )
            groups = f"ceil({side}/({by}))" if side > 1 else "1"
        else:
            groups = _translated(kernel.global_size.get(axis, 1), constants)
            if kernel.global_size_type == "OpenCL":
                yield groups
                continue
        yield groups if local[at] == "1" else f"{_bracketed(groups)}*{_bracketed(local[at])}"


def _bracketed(text: str) -> str:
    return text if re.fullmatch(r"\w+", text) else f"({text})"


def _argument(argument: _Argument, constants: Mapping[str, Any], folder: Path) -> str | float:
    if argument.memory_type == "Scalar":
        return int(value) if (value := argument.fill_value) % 1 == 0 else value
    if argument.memory_type == "Symbol":
        raise InputError(f"{argument.name} is a Symbol, which OpenCL does not have.")
    if argument.fill_type == "BinaryRaw" and argument.memory_type == "Vector":
        kind = f":{_TYPES.get(argument.type, argument.type)}" * (argument.type != "custom")
        return f"{(folder / argument.data_source).absolute()}{kind}"
    if argument.size is None:
        raise InputError(f"{argument.name} has no Size.")
    length = _translated(argument.size, constants)
    forms = {"Constant": f"full:{length}:{argument.fill_value}", "Random": f"random:{length}"}
    if argument.memory_type == "Local":
        return f"local:{length}"
    if argument.fill_type not in forms:
        raise InputError(f"the FillType of {argument.name}, {argument.fill_type}, can't be read.")
    return forms[argument.fill_type]


def _expected(
    references: list[_Argument],
    named: Mapping[str, _Argument],
    constants: Mapping[str, Any],
    folder: Path,
) -> dict[str, Any]:
    expect = {}
    for each in references:
        if (target := named.get(each.target_name)) is None or each.fill_type == "Random":
            raise InputError(f"the reference {each.name} needs a known target and fixed values.")
        whole = msgspec.structs.replace(each, type=target.type, size=target.size)
        expect[each.target_name] = _argument(whole, constants, folder)
    bounds = [each.validation_threshold for each in references if each.validation_threshold]
    return {"expect": expect, "atol": min(bounds, default=None)}


def _search(job: _Job, size: int) -> dict[str, Any]:
    name = job.search.name.lower()
    budget: str | int | None = "all" if name in _WHOLE_GRID else None
    for each in job.budget[:1]:
        count = each.budget_value * (size if each.type == "ConfigurationFraction" else 1)
        timed = each.type == "TuningDuration"
        budget = f"{each.budget_value:f}s" if timed else min(math.ceil(count), numbers.MAX_CASES)
    return {"budget": budget, "search": _STRATEGIES.get(name)}
