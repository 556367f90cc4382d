"""From declared options to a command line's parameters, and from what was typed back to them."""

from collections.abc import Collection
from typing import Any

import click

from microbench.errors import InputError
from microbench.plan.options import Options
from microbench.plan.settings import Declaration, Settings, declarations, flag, flags_of

Values = dict[str, Any]
CONTEXT: Values = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
PASS_ON: Values = {
    "ignore_unknown_options": True,
    "allow_extra_args": True,
    "help_option_names": [],
}
"""For a command whose options are parsed later, or again."""


def parameters_of(cls: type[Settings], but: Collection[str] = ()) -> list[click.Parameter]:
    """A parameter for each option. They take any text, since the settings check their values."""
    return [_parameter(name, each) for name, each in declarations(cls).items() if name not in but]


def with_options(cls: type[Settings] | None) -> list[click.Parameter]:
    """The parameters of a command's own settings, if it has any, and of the runner's options."""
    own = declarations(cls) if cls else {}
    return [*(parameters_of(cls) if cls else ()), *parameters_of(Options, own)]


def context_of(cls: type[Settings] | None) -> Values:
    """How click is to parse a command that has these settings."""
    passes_on = cls and any(each.takes_the_rest for each in declarations(cls).values())
    return {"ignore_unknown_options": True, "help_option_names": ["--help"]} if passes_on else {}


def keywords_in(values: Values, cls: type[Settings]) -> Values:
    """The options of a class that were typed, as its keywords."""
    typed: Values = {name: values.get(name) for name in declarations(cls)}
    return {
        name: _pairs(name, declared, typed[name]) if declared.form == "pairs" else typed[name]
        for name, declared in declarations(cls).items()
        if typed[name] not in (None, ())
    }


def options_in(values: Values) -> Options:
    """The runner's options that were typed."""
    return Options(**keywords_in(values, Options))


def output_parameters() -> list[click.Parameter]:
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


def suite_parameters() -> list[click.Parameter]:
    """Which benchmarks of which suite."""
    text = "Keep benchmarks whose names hold this text or match this glob. May be repeated."
    return [
        click.Argument(["file"], metavar="FILE.toml"),
        click.Option(["--filter", "filters"], metavar="PATTERN", multiple=True, help=text),
    ]


def _parameter(name: str, declared: Declaration) -> click.Parameter:
    flags = flags_of(name, declared)
    if declared.form == "arguments":
        return click.Argument(
            [name], nargs=-1, required=declared.required, metavar=declared.metavar
        )
    if declared.form == "switch":
        spelling = f"{flags[0]}/{flag(f'no_{name}')}" if declared.default else flags[0]
        return click.Option([spelling, name], is_flag=True, default=None, help=declared.help)
    return click.Option(
        [*flags, name],
        multiple=declared.form != "value",
        required=declared.required,
        help=declared.help,
        metavar=declared.metavar,
    )


def _pairs(name: str, declared: Declaration, texts: tuple[str, ...]) -> dict[str, str]:
    typed_as, pairs = flags_of(name, declared)[0], {}
    for text in texts:
        key, sign, value = text.partition("=")
        if not (key and (sign or declared.bare)):
            raise InputError(f"Write {typed_as} {text} as {typed_as} NAME=VALUE.")
        if key in pairs:
            raise InputError(f"{typed_as} {key} is given twice. To sweep it, use commas.")
        pairs[key] = value if sign else str(declared.bare)
    return pairs
