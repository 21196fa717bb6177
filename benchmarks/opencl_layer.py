"""The CPU time that the OpenCL layer adds to a launch, beside the same launch without it."""

import os
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from pydevmap.measure.opencl.journal import keeping_journal

LAUNCHES = 20_000
ROUNDS = 15
SOURCE = f"""
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <time.h>
int main(int waits, char **argv) {{
  const char *text = "kernel void k(global int *a, global int *b, int n) {{ *a = *b + n; }}";
  cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
  cl_device_id device;
  clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
  clBuildProgram(program, 0, NULL, "", NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "k", NULL);
  cl_mem buffer = clCreateBuffer(context, 0, 4, NULL, NULL);
  size_t one = 1;
  clock_t start = 0;
  for (int i = -100; i < {LAUNCHES}; i++) {{
    if (!i) start = clock();
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    clSetKernelArg(kernel, 1, sizeof buffer, &buffer);
    clSetKernelArg(kernel, 2, sizeof i, &i);
    if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL)) return 1;
    if (waits > 1 || i % 100 == 99) clFinish(queue);
  }}
  printf("%f", 1e6 * (clock() - start) / CLOCKS_PER_SEC / {LAUNCHES});
}}
"""
CASES = {
    "basic, finishing each": ("basic", ["wait"]),
    "pthread, finishing every 100": ("pthread", []),
}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch) / "launches"
        command = ["cc", "-O2", "-x", "c", "-", "-lOpenCL", "-o", str(program)]
        subprocess.run(command, input=SOURCE, text=True, check=True)
        for case, (device, arguments) in CASES.items():
            times = defaultdict(list)
            with keeping_journal() as journal:
                for _ in range(ROUNDS):
                    for side, variables in {"plain": {}, "layer": journal.variables}.items():
                        environment = {**os.environ, "POCL_DEVICES": device, **variables}
                        output = subprocess.check_output([program, *arguments], env=environment)
                        times[side].append(float(output))
            plain, layer = min(times["plain"]), min(times["layer"])
            timed = sum(len(each.firsts) + each.later for each in journal.tallies.values())
            print(
                f"PoCL {case}: {plain:.2f} µs a launch plain, {layer:.2f} µs under the layer: "
                f"{layer - plain:.2f} µs more, {layer / plain:.2f}x ({timed:,} launches timed)"
            )


if __name__ == "__main__":
    main()
