"""The options that commands share."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from microbench.plan.options import OPTION_NAMES, Options, flag

Values = dict[str, Any]
CONTEXT: Values = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
PASS_ON: Values = {
    "ignore_unknown_options": True,
    "allow_extra_args": True,
    "help_option_names": [],
}
"""For a command whose options are parsed later, or again."""


def runner_options() -> list[click.Parameter]:
    """An option for each of the runner's settings. `Options` checks their values."""
    return [
        click.Option(
            [flag(option.name)],
            metavar=option.metadata["metavar"] or None,
            help=option.metadata["help"],
            is_flag=option.default is False or None,
            multiple=option.name == "env",
        )
        for option in fields(Options)
    ]


def output_options() -> list[click.Parameter]:
    """How a result is shown."""
    formats = "table, detail, markdown, csv, csv-samples, gbench, pyperf, github-action-benchmark"
    return [
        click.Option(
            ["--format", "_format"],
            metavar="NAME",
            default="table",
            help=f"Print as {formats}, json, or a plugin's format. [default: table]",
        ),
        click.Option(
            ["--plot", "_plot"], metavar="FILE", help="Save the main chart as .png or .svg."
        ),
    ]


def suite_options() -> list[click.Parameter]:
    """Which benchmarks of which suite."""
    text = "Keep benchmarks whose names hold this text or match this glob. May be repeated."
    return [
        click.Argument(["file"], metavar="FILE.toml"),
        click.Option(["--filter", "filters"], metavar="PATTERN", multiple=True, help=text),
    ]


def also(*groups: Callable[[], list[click.Parameter]]) -> Callable[[click.Command], click.Command]:
    """A decorator that adds shared options to a command."""

    def add(command: click.Command) -> click.Command:
        command.params += [option for group in groups for option in group()]
        return command

    return add


def settings_in(values: Values) -> Values:
    """The runner's settings that a command line gave."""
    return {name: value for name, value in values.items() if name in OPTION_NAMES and value}
