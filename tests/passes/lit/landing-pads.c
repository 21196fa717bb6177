// With exceptions on, C has landing pads whose value nothing uses.
// RUN: %emit -fopenmp -fexceptions -O2 %s | %print | FileCheck %s

double draw(void);

static double locked(void) {
  double drawn;
#pragma omp critical
  drawn = draw();
  if (drawn < 0)
    return locked();
  return drawn;
}

// CHECK-LABEL: :fill#0
// CHECK: as written: a loop may wait
void fill(double *a) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++)
    a[i] = locked() + locked();
}
