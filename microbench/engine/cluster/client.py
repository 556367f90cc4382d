"""A run on a cluster, from the side of the user who asked for it."""

from collections.abc import Callable
from dataclasses import replace
from time import monotonic
from typing import TypeAlias

from microbench.analysis.figures import conclude_unfinished
from microbench.engine import git
from microbench.engine.cluster import merging
from microbench.engine.cluster.assignments import Assignment, Dispatcher
from microbench.engine.cluster.bundle import bundle
from microbench.engine.cluster.machines import Machine, connected, machines_of, most_alike
from microbench.engine.cluster.measuring import Order
from microbench.engine.cluster.share import Share
from microbench.engine.facts import Invocation
from microbench.engine.hiding import cluster_key
from microbench.engine.resuming import run_to_resume
from microbench.engine.run import Interrupted, Run, seed_for
from microbench.engine.saving import Unfinished, finish_saving, start_journal
from microbench.engine.workspace import Workspace
from microbench.errors import InputError, MicrobenchError
from microbench.output.wording import put_in_words
from microbench.result.files import encode
from microbench.result.model import Result

_Parts: TypeAlias = list[tuple[Assignment, Result]]
_JOURNAL_SHARE = 0.1
"""Of the client's time, at most, goes on writing its journal afresh."""


def execute_on_cluster(run: Run, workspace: Workspace, call: Invocation) -> Result:
    """What `execute` does, on the machines of `--cluster`."""
    options = run.options
    if options.profile:
        raise InputError("Take a --profile on one machine, without --cluster.")
    with connected(str(options.cluster)) as client:
        campaign = _Campaign(run, workspace, call, machines_of(client))
        dispatcher, stop = Dispatcher(client, workspace.scratch, campaign.warnings), None
        try:
            campaign.measure(dispatcher.complete)
        except (KeyboardInterrupt, MicrobenchError, OSError) as error:
            stop = error
        finally:
            dispatcher.close()
    result = campaign.result()
    has_figures = result and any(case.processes for case in result.cases)
    if stop and not (has_figures and campaign.began):
        raise stop
    assert result
    result.interrupted = bool(stop)
    if options.json:
        campaign.write_journal()
        finish_saving(options.json, result)
    if stop:
        raise (
            Interrupted(result)
            if isinstance(stop, KeyboardInterrupt)
            else Unfinished(str(stop), result)
        )
    return result


class _Campaign:
    """The shares of one run, and the result that they add up to."""

    def __init__(
        self, run: Run, workspace: Workspace, call: Invocation, machines: list[Machine]
    ) -> None:
        self._options, self._workspace, self._start = run.options, workspace, monotonic()
        self._each, self.warnings = run.options.each_machine, list[str]()
        self._machines = machines if self._each else most_alike(machines)
        if unlike := [each.name for each in machines if each not in self._machines]:
            self.warnings.append(
                f"Left out, as unlike the other machines: {', '.join(unlike)}. To run every case "
                "on each machine, add --each-machine."
            )
        self._earlier = earlier = run_to_resume(run.options)
        if earlier and (
            "machines" not in earlier.environment
            or self._each != any(c.machine for c in earlier.cases)
        ):
            raise InputError("Can't resume: the earlier run used machines in another way.")
        had = {case.machine for case in earlier.cases if self._each} if earlier else set()
        if absent := had - {each.name for each in machines}:
            raise InputError(
                f"Can't resume without the earlier run's machines: {', '.join(sorted(absent))}."
            )
        seed = seed_for(run.options, earlier)
        self._order = Order(
            bundle(run, call, workspace), Share(0, 1), seed, workspace.command, None
        )
        self._git, self._next_journal, self._has_journal = git.state_of(()), 0.0, False
        self._assignments: list[Assignment] = []
        self._searched = False

    @property
    def began(self) -> bool:
        """Whether any machine has accepted the run. All of them may refuse to resume it."""
        return self._searched or any(each.result or each.journal for each in self._assignments)

    def measure(self, complete: Callable[[list[Assignment], Callable[[], None]], None]) -> None:
        """Have the shares measured, and after a search by all machines, its finalists."""
        self._assign(self._earlier, may_only_search=True)
        complete(self._assignments, self._on_news)
        first = self._assignments[0].result
        if first and first.environment["share"]["only_searches"]:
            tried, self._searched = self.result(), True
            for case in tried.cases if tried else ():
                case.finalist = False  # Those of all machines are screened again, on one.
            self._assign(tried, may_only_search=False)
            complete(self._assignments, self._on_news)

    def result(self) -> Result | None:
        """All that has been measured so far, if anything."""
        return self._merged(self._parts())

    def write_journal(self, parts: _Parts | None = None) -> None:
        """Put all that has been measured on the disk, for `--resume`. `parts` saves reading it."""
        if self._options.json and (result := self._merged(parts or self._parts())):
            start_journal(self._options.json, result, self._has_journal or bool(self._earlier))
            self._has_journal = True

    def _parts(self) -> _Parts:
        """This replays the journal of each unfinished share."""
        return [(each, part) for each in self._assignments if (part := each.so_far())]

    def _merged(self, parts: _Parts) -> Result | None:
        if not parts:
            return self._earlier
        for each, part in parts:
            if not each.result:
                conclude_unfinished(part)
                put_in_words(part)
        if self._each:
            result = merging.side_by_side(
                {each.machines[0].name: merging.merged([part]) for each, part in parts}
            )
        else:
            result = merging.merged([part for _, part in parts])
        merging.keep_unreached(
            result, self._earlier if len(parts) < len(self._assignments) else None
        )
        facts = {each.name: each.facts for each in self._machines}
        facts |= {each.machines[0].name: part.environment for each, part in parts}
        result.environment |= self._git | {
            "machines": {
                name: {key: own[key] for key in merging.MACHINE_FACTS if key in own}
                for name, own in facts.items()
            },
            "seconds": round(monotonic() - self._start, 3),
            "options": {**result.environment["options"], **self._own_options()},
        }
        result.warnings = list(dict.fromkeys(result.warnings + self.warnings))
        return result

    def _own_options(self) -> dict[str, object]:
        given = self._options.given()
        return {name: given.get(name) for name in ("json", "resume", "each_machine")}

    def _assign(self, earlier: Result | None, may_only_search: bool) -> None:
        self._earlier, self._assignments, machines = earlier, [], self._machines
        key = cluster_key()
        for number, machine in enumerate(machines):
            share = (
                Share(0, 1, key)
                if self._each
                else Share(number, len(machines), key, may_only_search=may_only_search)
            )
            own = earlier and (merging.of_machine(earlier, machine.name) if self._each else earlier)
            order = replace(self._order, share=share, earlier=encode(own) if own else None)
            others = [] if self._each else machines[number + 1 :] + machines[:number]
            self._assignments.append(Assignment(order, [machine, *others]))

    def _on_news(self) -> None:
        self._workspace.progress(
            f"Measuring on {len(self._machines)} machines",
            sum(bool(each.result) for each in self._assignments) / len(self._assignments),
        )
        if (began := monotonic()) >= self._next_journal:
            parts = self._parts()
            devices = {tuple(part.environment["devices"]) for _, part in parts}
            if len(devices) > 1 and not self._each:
                listed = "; ".join(sorted(map(", ".join, devices)))
                raise InputError(
                    f"The machines have unlike devices: {listed}. "
                    "Choose one with --device, or add --each-machine."
                )
            self.write_journal(parts)
            self._next_journal = began + (monotonic() - began) / _JOURNAL_SHARE
