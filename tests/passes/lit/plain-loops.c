// Only a loop that no team could compute otherwise gets a smaller one. On bare metal,
// the rounding of a sum may change.
// RUN: %emit -fopenmp -O0 %s | %print | FileCheck --check-prefixes=CHECK,HOSTED %s
// RUN: %emit -fopenmp -O2 -g %s | %print | FileCheck --check-prefixes=CHECK,HOSTED %s
// RUN: %emit -fopenmp -O2 --target=riscv32 %s | %print | FileCheck --check-prefixes=CHECK,BARE %s

int a[64], total;
float x[64], sum;

// CHECK-LABEL: :integers#0
// CHECK: resized
void integers(int n) {
  int most = 0, last;
#pragma omp parallel for reduction(+ : total) reduction(max : most) lastprivate(last) schedule(guided)
  for (int i = 0; i < n; i++) {
    int window[3] = {a[i], i, n};
    total += last = window[a[i] % 3];
    most = a[i] > most ? a[i] : most;
    x[i] *= 3;
  }
  a[0] = most + last;
}

// CHECK-LABEL: :rounded#0
// HOSTED: replayed
// BARE: resized
void rounded(int n) {
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++)
    sum += x[i];
}

// CHECK-LABEL: :maximum_of_nans#0
// HOSTED: replayed
// BARE: as written
void maximum_of_nans(int n) {
#pragma omp parallel for reduction(max : sum)
  for (int i = 0; i < n; i++)
    sum = sum > x[i] ? sum : x[i];
}

// CHECK-LABEL: :large_window#0
// HOSTED: replayed: its private arrays
// BARE: as written: its private arrays
void large_window(int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    int window[2000] = {i};
    a[i] = window[a[i]];
  }
}
