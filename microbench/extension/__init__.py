"""What a back end, or any other code of a plugin that runs in workers, may use.

It needs only the standard library. docs/backends.md describes these names.
"""

from microbench.errors import CaseFailed, CaseSkipped, WrongOutput, unknown
from microbench.fixture.device import Device, DeviceFixture, no_match
from microbench.fixture.parameters import Value
from microbench.fixture.remarks import Clocks, Kernel, Remarks
from microbench.fixture.signatures import arguments_of
from microbench.plugins.backend import (
    Backend,
    DeviceWork,
    Diagnosis,
    NoDeviceTime,
    NoDeviceWork,
    Probed,
    ProcessWork,
    Sensors,
)
from microbench.worker.channel import enter_phase
from microbench.worker.digest import digest
from microbench.worker.loading import import_file

__all__ = [
    "Backend",
    "CaseFailed",
    "CaseSkipped",
    "Clocks",
    "Device",
    "DeviceFixture",
    "DeviceWork",
    "Diagnosis",
    "Kernel",
    "NoDeviceTime",
    "NoDeviceWork",
    "Probed",
    "ProcessWork",
    "Remarks",
    "Sensors",
    "Value",
    "WrongOutput",
    "arguments_of",
    "digest",
    "enter_phase",
    "import_file",
    "no_match",
    "unknown",
]
