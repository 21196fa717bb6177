// A region's iterations are exact wherever the source fixes them.
// RUN: %emit -fopenmp -O0 %s | %print | FileCheck %s
// RUN: %emit -fopenmp -O2 -g %s | %print | FileCheck %s

float a[4096];
static int rows = 12;

// CHECK-LABEL: threads trip-counts.c:constant#0
// CHECK-NEXT: size iterations = 333
// CHECK-LABEL: threads trip-counts.c:constant#1
// CHECK-NEXT: size iterations = 10
void constant(void) {
#pragma omp parallel for
  for (int i = 1; i < 1000; i += 3)
    a[i] = 0;
#pragma omp parallel for
  for (long i = 10; i > 0; i--)
    a[i] = 0;
}

// CHECK-LABEL: :collapsed#0
// CHECK-NEXT: size iterations = 240
void collapsed(void) {
  int columns = 20;
#pragma omp parallel for collapse(2) firstprivate(columns)
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++)
      a[i * columns + j] = 0;
}

// CHECK-LABEL: :schedules#0
// CHECK-NEXT: size iterations = 300
// CHECK: loops = 1
// CHECK-LABEL: :schedules#1
// CHECK-NEXT: size iterations = 150
// CHECK: loops = 1
void schedules(void) {
  int n = 300, half = n / 2;
#pragma omp parallel for schedule(dynamic, 4)
  for (int i = 0; i < n; i++)
    a[i] = 0;
#pragma omp parallel for schedule(static, 4)
  for (int i = 0; i < half; i++)
    a[i] = 0;
}

// CHECK-LABEL: :reassigned#0
// CHECK-NOT: size iterations
// CHECK: work_growth = 1
void reassigned(int more) {
  int n = 8;
  if (more)
    n = 64;
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      a[i] += a[j];
}

// Two arrays' worth of floats: 100 read and every second of 199 written.
// CHECK-LABEL: :span#0
// CHECK: transfer = 1196
void span(float *out) {
#pragma omp parallel for
  for (int i = 0; i < 100; i++)
    out[2 * i] = a[i];
}

// CHECK-LABEL: :extremes#0
// CHECK-NEXT: size iterations = 3000000000
// CHECK-LABEL: :extremes#1
// CHECK-NEXT: size iterations = 64
// CHECK-LABEL: :extremes#2
// CHECK-NEXT: size iterations = 1000
void extremes(const int *starts) {
#pragma omp parallel for
  for (unsigned i = 0; i < 3000000000u; i++)
    a[i & 7] = 0;
#pragma omp parallel for
  for (float *p = a; p < a + 64; p++)
    *p = 0;
#pragma omp parallel for
  for (int i = 0; i < 1000; i++)
    for (int k = starts[i]; k < starts[i + 1]; k++)
      a[i] += k;
}

// CHECK-LABEL: :mixed#0
// CHECK-NOT: size iterations
// CHECK: tokens:
void mixed(int n) {
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < 200; i++)
      a[i] = 0;
#pragma omp for
    for (int i = 0; i < n; i++)
      a[i] += i;
  }
}

// The outer counter's next value is first computed in the inner loop's test.
// CHECK-LABEL: :sparse_rows#0
// CHECK: nominal_iterations = 50
void sparse_rows(const int *start) {
#pragma omp parallel for
  for (int i = 0; i < 50; i++)
    for (int k = start[i]; k < start[i + 1]; k++)
      a[i] += a[k];
}
