"""A damaged OpenCL spec gives a launch that can be set up, or an error of ours."""

import json
from contextlib import suppress

from hypothesis import given

from pydevmap import PydevmapError
from pydevmap.measure.opencl.launch import plan_launch
from pydevmap.measure.opencl.signature import Parameter, Signature
from pydevmap.measure.opencl.spec import read_specs

from .mutation import ODD_VALUES, cases, damaged, mutated

PARAMETERS = [
    Parameter("x", "global", "float", True, False),
    Parameter("y", "global", "int", False, False),
    Parameter("tile", "local", "float4", False, False),
    Parameter("scale", "private", "float2", False, False),
    Parameter("steps", "private", "int", False, False),
]
SIGNATURE = Signature("k", PARAMETERS, 1, ())
ARGUMENTS = {"x": "n * n", "y": {"count": "n", "value": 0, "copy": "out", "type": "uchar"}}
ARGUMENTS |= {"tile": "wgsize", "scale": [0.5, 2], "steps": "n // 2"}
SPEC = {"k": {"sizes": [64], "global": ["n"], "local": [32], "offset": [0], "args": ARGUMENTS}}
EXPRESSIONS = [
    "1e999",
    "1e999 - 1e999",
    "n / 0",
    "-n",
    "n ** 9",
    "-" * 9000 + "n",
    "n" + "+n" * 9000,
]


@cases(150)
@given(
    mutated(SPEC, [*ODD_VALUES, *EXPRESSIONS]).map(lambda spec: json.dumps(spec).encode())
    | damaged(json.dumps(SPEC).encode())
)
def test_specs(tmp_path, content):
    (path := tmp_path / "spec.json").write_bytes(content)
    try:
        spec = read_specs(path, {"k": SIGNATURE}).get("k", {})
    except PydevmapError as error:
        assert "spec.json" in str(error)
        return
    with suppress(PydevmapError):
        launch = plan_launch(SIGNATURE, spec, spec.get("sizes", [8])[0], 64)
        assert all(a % b == 0 for a, b in zip(launch.global_range, launch.local_range, strict=True))
        for argument in launch.arguments:
            if argument.bytes < 1 << 20:
                assert len(argument.content()) == argument.length
