"""`microbench ab` and `microbench compare`."""

from typing import TYPE_CHECKING, Any

import click

import microbench
from microbench.cli.measuring import measure_and_show, with_parameters
from microbench.cli.presenting import Presenter, refuse_overwriting, warn
from microbench.errors import InputError
from microbench.plan.options import Options
from microbench.plan.words import Values, options_in, output_parameters, parameters_of

if TYPE_CHECKING:
    from microbench.result.model import Result


def _gate_options(*only: str) -> list[click.Parameter]:
    options: list[click.Parameter] = [
        click.Option(
            ["--threshold"], metavar="PERCENT", help="The change that matters. [default: 2%]"
        ),
        click.Option(
            ["--fail-slower"], metavar="PERCENT", help="Set the threshold, and exit 3 on `slower`."
        ),
        click.Option(["--fail-inconclusive"], is_flag=True, help="Exit 3 on `inconclusive`."),
        click.Option(
            ["--on"],
            metavar="FIGURE",
            help="What to judge: p50, mean, p90, p99, peak_memory or retained_memory. "
            "[default: p50, the mean, and any memory]",
        ),
        click.Option(
            ["--allow-missing"], is_flag=True, help="Let a gate pass though B lacks a case of A's."
        ),
    ]
    return [each for each in options if not only or each.opts[0] in only]


@with_parameters(*_gate_options(), *parameters_of(Options), *output_parameters())
@click.command()
@click.argument("sides", nargs=-1, required=True, metavar='"COMMAND A" "COMMAND B"...')
@click.option("--base", metavar="REF", help="Run one command on this git revision, and here.")
@click.option("--build", metavar="COMMAND", help="With --base, run this first on a copy of each.")
def ab(sides: tuple[str, ...], **values: Any) -> int:
    """Compare commands live, in paired rounds.

    Each side is a measuring command in quotes, and may start with NAME=VALUE variables. Sides may
    differ in anything, including --device and --python. The ratio is B over A.

    \b
      microbench ab "run bench.py --size 100" "run bench.py --size 110"
      microbench ab "run old/bench.py" "run new/bench.py" --fail-slower 5%
      microbench ab --base origin/main "pytest bench" --fail-slower 5%
    """
    options, threshold = options_in(values), _threshold(values)
    how = {"threshold": threshold, "on": values["on"], "gate": values["fail_slower"] is not None}
    how |= {"base": values["base"], "build": values["build"]}
    result = measure_and_show(lambda: microbench.ab(*sides, options=options, **how), values)
    return _status(result, values)


@with_parameters(*_gate_options(), *output_parameters())
@click.command()
@click.argument("baselines", nargs=-1, required=True, metavar="OLD.json...")
@click.argument("new", metavar="NEW.json")
@click.option(
    "--noise",
    metavar="PERCENT",
    help="How far two runs of the same code may differ. Three or more baselines measure it "
    "instead. [default: as earlier runs did, or else 10%]",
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
    result = microbench.compare(baselines, new, _threshold(values), values["noise"], values["on"])
    presenter.present(result)
    if values["json"]:
        microbench.save(result, values["json"])
    return _status(result, values)


@with_parameters(
    *_gate_options("--threshold", "--on"), *parameters_of(Options), *output_parameters()
)
@click.command()
@click.argument("commits", metavar="GOOD..BAD")
@click.argument("command", metavar='"COMMAND"')
@click.option("--build", metavar="COMMAND", help="Run this first on a copy of each revision.")
def bisect(commits: str, command: str, **values: Any) -> int:
    """Find the commit that made a case slower, by live comparisons.

    \b
      microbench bisect v1.2..HEAD "pytest bench -k parse"
    """
    how = {name: values[name] for name in ("threshold", "on", "build")}
    options = options_in(values)
    result = measure_and_show(lambda: microbench.bisect(commits, command, options, **how), values)
    return 0 if result.environment.get("bisect", {}).get("commits") else 1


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
    if values["fail_slower"] is None and not values["fail_inconclusive"]:
        return 0
    excused = values["allow_missing"]
    counted = [c for c in result.comparisons if not (excused and None in (c.a, c.b))]
    unsure = [each for each in counted if each.verdict == "inconclusive"]
    unjudged = [each for each in unsure if each.unjudged]
    failing = bool(unjudged or (unsure and values["fail_inconclusive"]))
    regressed = result.regressed and values["fail_slower"] is not None
    if unsure:
        first, of = (unjudged or unsure)[0], f"{len(unsure)} of {len(counted)}"
        outcome = "so it fails" if failing else "and they do not fail it"
        hint = "; --allow-missing accepts that" if first.unjudged and first.b is None else ""
        why = f"{first.name}: {first.reason or 'too noisy for the threshold'}{hint}"
        warn([f"The gate could not decide on {of}, {outcome} ({why})."])
    return 3 if failing or regressed else 0
