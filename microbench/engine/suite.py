"""The jobs of a suite."""

import os
from collections.abc import Sequence

from microbench.engine.fixture_job import FixtureJob
from microbench.engine.job import Job
from microbench.engine.workspace import Workspace
from microbench.plan.options import Options
from microbench.plan.suite import read_suite
from microbench.worker.digest import digest


def suite_jobs(
    path: str | os.PathLike[str], given: Options, filters: Sequence[str], workspace: Workspace
) -> tuple[list[Job], Options]:
    """A job for each benchmark, and the options of their run."""
    suite = read_suite(path, given, filters, workspace.registry)
    workspace.sources[str(suite.file.resolve())] = digest(suite.file)
    workspace.data.add(str(suite.file.resolve()))
    jobs: list[Job] = []
    for entry in suite.entries:
        job = (
            FixtureJob(entry.what, entry.params, entry.options, entry.zipped, suite.file.parent)
            if isinstance(entry.what, str)
            else entry.what.job(entry.options)
        )
        job.benchmark, job.threshold = entry.name, entry.threshold
        jobs.append(job)
    return jobs, suite.options
