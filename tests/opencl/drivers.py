import functools

from microbench.engine.devices import survey
from microbench.engine.workspace import open_workspace


@functools.cache
def working_cpus():
    with open_workspace() as workspace:
        probed = survey(workspace.pool, workspace.registry, "opencl")
    return [each.device for each in probed if not each.problem and each.device.kind == "cpu"]
