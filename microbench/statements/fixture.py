"""The fixture that times a statement. It runs in workers, on the standard library alone."""

import ast
import inspect
import linecache
import sys
from pathlib import Path
from types import CodeType
from typing import Any, Literal

from microbench.errors import InputError
from microbench.fixture.functions import CodeFixture, declaring
from microbench.fixture.inlining import function_of, inlined_sampler
from microbench.fixture.parameters import param

_AWAIT = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT


def from_scratch(statements: tuple[str, ...], setup: str, reset: str) -> type[CodeFixture]:
    """The fixture of some statements that have only their setup, which runs now, as an import."""
    sys.path.insert(0, str(Path.cwd()))
    module = sys.modules["__timeit__"] = type(sys)("__timeit__")  # So its classes can be pickled.
    exec(compiled(setup, "<setup>"), vars(module))
    return in_namespace(statements, "", reset, vars(module))


def in_namespace(
    statements: tuple[str, ...], setup: str, reset: str, namespace: dict[str, Any]
) -> type[CodeFixture]:
    """The fixture of some statements that see these global names. Each visit runs `setup`."""
    choices: Any = Literal.__getitem__(statements)

    class Statement(CodeFixture):
        declarations = declaring({"statement": (choices, param(sweep=statements, variant=True))})

        def setup(self) -> None:
            # A reset must reach the globals of the functions that the statement calls.
            self._names = dict(namespace) if setup and not reset else namespace
            exec(compiled(setup, "<setup>"), self._names)
            self._reset = compiled(reset, "<reset>")
            exec(self._reset, self._names)
            _time_statement(self, self.given["statement"], self._names, shared=bool(reset))

    class WithReset(Statement):
        def reset(self) -> None:
            exec(self._reset, self._names)

    fixture = WithReset if reset else Statement
    fixture.__name__ = "timeit"
    return fixture


def compiled(text: str, file: str, flags: int = 0) -> CodeType:
    """Some statements as a module's code, whose lines a traceback can show."""
    linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
    try:
        code: CodeType = compile(text, file, "exec", flags, dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"The {file.strip('<>')} {text!r} is not Python: {error}") from None
    return code


def check(statement: str) -> None:
    """Refuse text that can't be timed, without running it."""
    compiled(statement, "<statement>", _AWAIT)
    try:
        function_of(_body(statement), "<statement>", {}, asynchronous=True)
    except SyntaxError as error:
        raise InputError(
            f"{statement!r} can't be timed: {error.msg}. Put that in the setup."
        ) from None


def _body(statement: str) -> list[ast.stmt]:
    return ast.parse(statement).body or [ast.Pass()]


def _time_statement(fixture: CodeFixture, text: str, names: dict[str, Any], shared: bool) -> None:
    """What it assigns to is local, as in a function, and starts from any global of that name.

    With `shared`, such a name stays global, so that a reset can put it back.
    """
    file, body = "<statement>", _body(text)
    awaits = bool(compiled(text, file, _AWAIT).co_flags & inspect.CO_COROUTINE)
    code = function_of(body, file, {}, asynchronous=True).__code__
    variables = {n: names[n] for n in (*code.co_varnames, *code.co_cellvars) if n in names}
    if shared and variables:
        body, variables = [ast.Global(list(variables)), *body], {}
    if not awaits:
        fixture.inlined = inlined_sampler(body, file, names, variables)

    # The runner finishes what `run` returns, and any JAX array that it leaves on the fixture.
    *ending, last = body
    value = last.value if isinstance(last, ast.Expr) else None
    keeps = "jax" in sys.modules and not value
    kept = ast.parse("_timing_fixture.assigned = locals().copy()" if keeps else "").body
    ending += [ast.copy_location(ast.Return(value), last)] if value else [last, *kept]
    run = function_of(ending, file, names, [*variables, "_timing_fixture"], awaits)
    run.__defaults__ = *variables.values(), fixture
    vars(fixture)["run"] = run
