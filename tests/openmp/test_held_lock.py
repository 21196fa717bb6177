import os
import subprocess

import pytest

from pydevmap.toolchain.wrapper import WRAPPER

PROGRAM = r"""
#include <pthread.h>
#include <stdio.h>
static long total, taken;
void __real___kmpc_critical(void *, int, void *);
void __wrap___kmpc_critical(void *place, int thread, void *lock) {
  __real___kmpc_critical(place, thread, lock);
  taken++;
}
static void add(int n, int least) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    if (i >= least) {
#pragma omp critical
      total += i;
    }
}
static void *calls(void *unused) {
  for (int call = 0; call < 2000; call++) add(10, 5);
  return unused;
}
int main(void) {
  pthread_t other;
  pthread_create(&other, 0, calls, 0);
  calls(0);
  pthread_join(other, 0);
  // The loop never reaches its lock here, so it must not ask for it.
#pragma omp critical
  add(10, 10);
  printf("%ld %ld\n", total, taken);
}
"""


@pytest.mark.parametrize("flags", [["-O2"], ["-O0", "-g"]])
def test_a_serial_copy_takes_its_lock_once_and_only_if_it_needs_it(flags, tmp_path):
    (tmp_path / "a.c").write_text(PROGRAM)
    command = [WRAPPER, "-fopenmp", "-fdevmap=apply", *flags, "a.c", "-Wl,--wrap=__kmpc_critical"]
    subprocess.run([*command, "-fverify-intermediate-code"], cwd=tmp_path, check=True)
    # With PYDEVMAP_THREADS, a busy machine changes nothing.
    variables = os.environ | {"PYDEVMAP_THREADS": "2"}
    output = subprocess.check_output([tmp_path / "a.out"], text=True, timeout=60, env=variables)
    assert output.split() == [str(4000 * sum(range(5, 10))), "4001"]
