"""Finding the OpenCL devices, including the runtime that the `cpu` extra installs."""

import os
import site
import sysconfig
from contextlib import suppress
from functools import cache
from pathlib import Path

import pyopencl as cl

from microbench.extension import Device

_KINDS = {
    cl.device_type.GPU: "gpu",
    cl.device_type.ACCELERATOR: "accelerator",
    cl.device_type.CPU: "cpu",
}


@cache
def devices_by_platform() -> list[list[cl.Device]]:
    """Every device once. The `cpu` extra's come last, so that they move no other's index."""
    added = _add_bundled_runtime()
    try:
        platforms = cl.get_platforms()
    except cl.Error:  # The loader reports having no driver as an error.
        return []
    unique = {platform.int_ptr: platform for platform in platforms}  # Names need not differ.
    ordered = sorted(unique.values(), key=lambda each: added and each.name == "Intel(R) OpenCL")
    return [_devices_of(platform) for platform in ordered]


def describe_devices() -> list[Device]:
    """The devices as plain data."""
    found: list[Device] = []
    for platform_index, devices in enumerate(devices_by_platform()):
        for position, device in enumerate(devices):
            kind = next((name for bit, name in _KINDS.items() if device.type & bit), "other")
            found.append(
                Device(
                    index=len(found),
                    address=(platform_index, position),
                    name=device.name.strip(),
                    kind=kind,
                    platform=device.platform.name.strip(),
                    driver=device.driver_version.strip(),
                    compute_units=device.max_compute_units,
                    memory=device.global_mem_size,
                    card=_card_of(device),
                )
            )
    return found


def _card_of(device: cl.Device) -> str:
    with suppress(cl.Error, AttributeError):
        if "cl_nv_device_attribute_query" in device.extensions:
            slot = device.pci_slot_id_nv >> 3  # Its low bits are the PCI function.
            return f"{device.pci_domain_id_nv:04x}:{device.pci_bus_id_nv:02x}:{slot:02x}"
    return ""


def _devices_of(platform: cl.Platform) -> list[cl.Device]:
    try:
        return list(platform.get_devices())
    except cl.Error:  # A driver whose hardware is absent.
        return []


def _add_bundled_runtime() -> bool:
    """Point the loader at Intel's runtime from PyPI, whose own .icd file holds a wrong path."""
    # Where pip puts a wheel's data. Under Debian's Python, that is not the interpreter's prefix.
    for prefix in (sysconfig.get_path("data"), site.getuserbase()):
        library = Path(prefix, "lib", "libintelocl.so")
        if library.exists():
            named = os.environ.get("OCL_ICD_FILENAMES")
            os.environ["OCL_ICD_FILENAMES"] = f"{named}:{library}" if named else str(library)
            return True
    return False
