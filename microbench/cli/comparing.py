"""`microbench ab` and `microbench compare`."""

from typing import TYPE_CHECKING, Any

import click

import microbench
from microbench.cli.measuring import measure_and_show, with_parameters
from microbench.cli.presenting import Presenter, refuse_overwriting
from microbench.errors import InputError
from microbench.plan.options import Options
from microbench.plan.words import Values, options_in, output_parameters, parameters_of

if TYPE_CHECKING:
    from microbench.result.model import Result


def _gate_options() -> list[click.Parameter]:
    return [
        click.Option(
            ["--threshold"], metavar="PERCENT", help="The change that matters. [default: 2%]"
        ),
        click.Option(
            ["--fail-slower"], metavar="PERCENT", help="Set the threshold, and exit 3 on `slower`."
        ),
        click.Option(["--fail-inconclusive"], is_flag=True, help="Exit 3 on `inconclusive`."),
    ]


@with_parameters(*_gate_options(), *parameters_of(Options), *output_parameters())
@click.command()
@click.argument("sides", nargs=-1, required=True, metavar='"COMMAND A" "COMMAND B"...')
def ab(sides: tuple[str, ...], **values: Any) -> int:
    """Compare commands live, in paired rounds.

    Each side is a measuring command in quotes, and may start with NAME=VALUE variables. Sides may
    differ in anything, including --device and --python. The ratio is B over A.

    \b
      microbench ab "run bench.py --size 100" "run bench.py --size 110"
      microbench ab "run old/bench.py" "run new/bench.py" --fail-slower 5%
    """
    options, threshold = options_in(values), _threshold(values)
    result = measure_and_show(
        lambda: microbench.ab(*sides, options=options, threshold=threshold), values
    )
    return _status(result, values)


@with_parameters(*_gate_options(), *output_parameters())
@click.command()
@click.argument("baselines", nargs=-1, required=True, metavar="OLD.json...")
@click.argument("new", metavar="NEW.json")
@click.option(
    "--noise",
    metavar="PERCENT",
    help="How far two runs of the same code may differ. Three or more baselines measure it "
    "instead. [default: 10%]",
)
@click.option("--json", metavar="FILE", help="Save the comparison to this file.")
def compare(baselines: tuple[str, ...], new: str, **values: Any) -> int:
    """Compare saved results.

    Separate runs can't cancel drift, so this tells less than `microbench ab` does.
    """
    from microbench.plugins.registry import Registry
    from microbench.result.files import check_writable

    presenter = Presenter(Registry(), values)
    refuse_overwriting(values["json"], [*baselines, new])
    if values["json"]:
        check_writable(values["json"])
    result = microbench.compare(baselines, new, _threshold(values), values["noise"])
    presenter.present(result)
    if values["json"]:
        microbench.save(result, values["json"])
    return _status(result, values)


def _threshold(values: Values) -> str | None:
    from microbench.analysis.verdicts import share

    if values["threshold"] and values["fail_slower"]:
        raise InputError("--fail-slower sets the threshold, so leave out --threshold.")
    if values["fail_slower"] is not None:
        share("--fail-slower", values["fail_slower"])
    threshold: str | None = values["fail_slower"] or values["threshold"]
    return threshold


def _status(result: "Result", values: Values) -> int:
    if not result.ok:
        return 1
    unsure = any(each.verdict == "inconclusive" for each in result.comparisons)
    tripped = (values["fail_slower"] and result.regressed) or (
        values["fail_inconclusive"] and unsure
    )
    return 3 if tripped else 0
