"""Find the OpenCL devices and name them as choices."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydevmap.errors import PydevmapError

NO_DEVICE = (
    "no OpenCL device was found: install your device's driver, "
    "or for the CPU run apt-get install pocl-opencl-icd"
)

_TYPE_BITS = {"cpu": 2, "gpu": 4, "accelerator": 8}
_LEAST_PYOPENCL = (2024, 3)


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


def type_name(bits: int) -> str:
    return next((name for name, bit in _TYPE_BITS.items() if bits & bit), "custom")


def find_devices() -> dict[str, Any]:
    """Return every device of every platform that answers, by choice name."""
    import pyopencl as cl  # An extra, which timing a whole program does without.

    if tuple(cl.VERSION[:2]) < _LEAST_PYOPENCL:
        raise PydevmapError(
            f"pyopencl {cl.VERSION_TEXT} is too old: "
            f"run pip install 'pyopencl>={'.'.join(map(str, _LEAST_PYOPENCL))}'"
        )
    devices: list[Any] = []
    with suppress(cl.Error):
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                devices += platform.get_devices()
    if not devices:
        raise PydevmapError(NO_DEVICE)
    names = choice_names([type_name(d.type) for d in devices], [d.name for d in devices])
    return {name: devices[names.index(name)] for name in sorted(names)}


def select_devices(titles: Mapping[str, str], wanted: Sequence[str]) -> list[str]:
    """Return the choices that `wanted` names, by choice, type or part of the driver's name."""
    chosen = set() if wanted else set(titles)
    for word in (part.strip().lower() for each in wanted for part in each.split(",")):
        named = {name for name in titles if word in (name, name.partition("_")[0])}
        if word not in _TYPE_BITS:
            named = named or {name for name in titles if word and word in titles[name].lower()}
        if not named:
            raise PydevmapError(f"--device {word} is none of: {describe_devices(titles)}")
        chosen |= named
    return sorted(chosen)


def describe_devices(titles: Mapping[str, str]) -> str:
    return ", ".join(f"{name} = {title.strip()}" for name, title in titles.items())
