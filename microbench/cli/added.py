"""The commands that plugins add."""

import inspect
from typing import Any

import click

from microbench.cli.measuring import exit_status, measure_and_show
from microbench.plan.settings import declarations
from microbench.plan.words import (
    context_of,
    keywords_in,
    options_in,
    output_parameters,
    with_options,
)
from microbench.plugins.hooks import Command
from microbench.plugins.registry import resolve


class Added(click.Command):
    """Calls a plugin's function. Its settings are imported only once it is used."""

    def __init__(self, name: str, command: Command) -> None:
        super().__init__(name, callback=self._call, help=inspect.cleandoc(command.help))
        self._command = command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        self._settings: Any = self._command.settings and resolve(self._command.settings)
        self.params = [*with_options(self._settings or None), *output_parameters()]
        for name, value in context_of(self._settings or None).items():
            setattr(ctx, name, value)
        return super().parse_args(ctx, args)

    def _call(self, **values: Any) -> int:
        keywords = keywords_in(values, self._settings) if self._settings else {}
        positional = [
            keywords.pop(name, ())
            for name, each in (declarations(self._settings) if self._settings else {}).items()
            if each.form == "arguments"
        ]
        function, options = resolve(self._command.function), options_in(values)
        result = measure_and_show(
            lambda: function(*positional, options=options, **keywords), values
        )
        return exit_status(result)
