"""`microbench bisect`: halving a range of commits by live, paired comparisons."""

from dataclasses import replace
from math import sqrt

from microbench.analysis.verdicts import Criteria
from microbench.engine import git
from microbench.engine.base_revision import AgainstBase
from microbench.engine.facts import Invocation
from microbench.engine.revisions import Revisions
from microbench.engine.run import execute
from microbench.engine.saving import Unfinished
from microbench.errors import Incomparable, InputError, MicrobenchError
from microbench.plan.options import Options
from microbench.result.conclusions import Comparison, Figure
from microbench.result.model import Result


def find_culprit(
    revisions: Revisions, commits: str, options: Options, criteria: Criteria, call: Invocation
) -> Result:
    """The comparison of the first slow commit with the one before, or else of the two ends."""
    good, line = _range(revisions, commits)

    def compare(base: str, head: str, criteria: Criteria, only: str | None = None) -> Result:
        run = AgainstBase(revisions, base, head, options, criteria, gate=True)
        run.only = only
        return execute(run, call)

    whole = compare(good, line[-1], criteria)
    slower = [each for each in whole.comparisons if each.verdict == "slower" and each.b is not None]
    if not slower:
        whole.notes.append(f"No case is shown to be slower across {commits}.")
        if lacking := sum(not each.ratios for each in whole.comparisons):
            whole.notes.append(f"{lacking} could not be compared at both ends.")
        return whole
    worst = max(slower, key=lambda each: max(ratio.value for ratio in each.ratios.values()))
    figure, across = max(worst.ratios.items(), key=lambda item: item[1].value)
    name, middle = whole.cases[worst.b or 0].name, sqrt(across.value)
    # With the threshold halfway up the change, a comparison stops once it knows its side of that.
    halfway = replace(criteria, threshold=middle - 1, figures=(figure,) if criteria.figures else ())

    before = good
    while len(line) > 1:
        commit = line[at := (len(line) - 1) // 2]
        try:
            ratio = _ratio(compare(good, commit, halfway, name), worst, figure)
        except MicrobenchError as error:  # It does not build or import.
            if isinstance(error, Incomparable | Unfinished):
                raise
            ratio = None
        if ratio is None:
            del line[at]
        elif ratio > middle:
            line = line[: at + 1]
        else:
            before, line = commit, line[at + 1 :]

    result = compare(before, line[0], criteria, name)
    suspects = _range(revisions, f"{before}..{line[0]}")[1]
    confirmed = result.regressed
    result.environment["bisect"] = {"range": commits, "commits": suspects if confirmed else []}
    titles = [git.git(revisions.project, "log", "-1", "--format=%h %s", each) for each in suspects]
    case = f"{name.removeprefix('B: ')} is {across.value - 1:.1%} slower across {commits}."
    if not confirmed:
        verdict = (
            f"Half of that is reached at {titles[-1]}, but no one commit is shown to be slower."
        )
    elif len(titles) > 1:
        verdict = f"Some commits could not be measured. It is one of: {'; '.join(titles)}"
    else:
        verdict = f"The commit that made it slower is {titles[0]}"
    result.notes += [case, verdict]
    if confirmed and (own := _ratio(result, worst, figure)):
        result.notes.append(f"That step alone is {own - 1:.1%}.")
    return result


def _range(revisions: Revisions, commits: str) -> tuple[str, list[str]]:
    """The good commit, and the first parents that lead from it to the bad one, oldest first."""
    start, _, end = commits.partition("..")
    good, bad = (git.commit_of(revisions.project, each or "HEAD") for each in (start, end))
    words = "rev-list", "--first-parent", "--ancestry-path", "--reverse", f"{good}..{bad}"
    line = git.git(revisions.project, *words).split()
    if not line:
        raise InputError(f"{commits} is not a range GOOD..BAD in which BAD descends from GOOD.")
    return good, line


def _ratio(result: Result, like: Comparison, figure: Figure) -> float | None:
    ratios = (each.ratios.get(figure) for each in result.comparisons if each.metric == like.metric)
    return next((each.value for each in ratios if each), None)
