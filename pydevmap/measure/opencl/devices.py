"""Find the OpenCL devices and name them as choices."""

import re
from collections.abc import Sequence
from typing import Any

import pyopencl as cl

from pydevmap.errors import PydevmapError


def choice_names(types: Sequence[str], titles: Sequence[str]) -> list[str]:
    """Name devices by type. Those of one type add the first word that tells them apart."""
    words = [re.findall(r"[a-z0-9]+", title.lower()) for title in titles]
    names = []
    for device, kind in enumerate(types):
        peers = [other for other in range(len(types)) if types[other] == kind]
        taken = {word for other in peers if other != device for word in words[other]}
        own = [word for word in words[device] if word not in taken and not word.isdecimal()]
        suffix = own[0] if own else peers.index(device)
        names.append(kind if len(peers) == 1 else f"{kind}_{suffix}")
    return names


def _type(device: Any) -> str:
    for name in ("CPU", "GPU", "ACCELERATOR"):
        if device.type & getattr(cl.device_type, name):
            return name.lower()
    return "custom"


def find_devices() -> dict[str, Any]:
    """Return every device of every platform, by choice name."""
    try:
        devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    except cl.Error:
        devices = []
    if not devices:
        raise PydevmapError(
            "no OpenCL device was found: install your device's driver, "
            "or for the CPU run apt-get install pocl-opencl-icd"
        )
    names = choice_names([_type(device) for device in devices], [each.name for each in devices])
    return {name: devices[names.index(name)] for name in sorted(names)}
