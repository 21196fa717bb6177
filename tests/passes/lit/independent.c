// Ordinary regions may be changed, however they keep their partial results.
// RUN: %emit -fopenmp -O0 %s | %print -pydevmap-harmless='declared*,pointer:indirect' | FileCheck %s
// RUN: %emit -fopenmp -O2 -g %s | %print -pydevmap-harmless='declared*,pointer:indirect' | FileCheck %s

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int omp_get_thread_num(void);
double omp_get_wtime(void);
int a[64], bins[8], total, verbose;
double x[64], sum, started;
_Thread_local int last_error;

// CHECK-LABEL: :reductions#0
// CHECK: replayed
// CHECK-LABEL: :reductions#1
// CHECK: replayed
// CHECK-LABEL: :reductions#2
// CHECK: replayed
void reductions(int n, int *bins) {
  int all = 1, any = 0, found = 0;
  short least = 99;
  double most = 0, product = 1;
#pragma omp parallel for reduction(+ : sum) reduction(* : product) reduction(max : most) reduction(min : least)
  for (int i = 0; i < n; i++) {
    sum += x[i] * x[i];
    product *= x[i];
    if (x[i] > most)
      most = x[i];
    least = (short)a[i] < least ? (short)a[i] : least;
  }
#pragma omp parallel for reduction(&& : all) reduction(|| : any) reduction(| : found) schedule(guided)
  for (int i = 0; i < n; i++) {
    all = all && a[i] > 0;
    any = any || a[i] < 0;
    if (a[i] == 7)
      found = 1;
  }
#pragma omp parallel for reduction(+ : bins[:8]) schedule(static, 3)
  for (int i = 0; i < n; i++)
    bins[a[i] & 7]++;
}

// CHECK-LABEL: :merged_by_hand#0
// CHECK: replayed
// CHECK-LABEL: :merged_by_hand#1
// CHECK: replayed
void merged_by_hand(int n, double step) {
#pragma omp parallel
  {
    double part = 0;
    int most = -1, count = 0;
#pragma omp for nowait
    for (int i = 0; i < n; i++) {
      part += x[i];
      count += a[i] > 0;
      if (a[i] > most)
        most = a[i];
    }
#pragma omp atomic
    bins[0] += count;
#pragma omp critical
    {
      sum += part * step;
      if (most > total)
        total = most;
    }
  }
#pragma omp parallel
  {
    int *mine = calloc(8, sizeof *mine);
#pragma omp for
    for (int i = 0; i < n; i++)
      mine[a[i] & 7]++;
#pragma omp critical
    for (int bin = 0; bin < 8; bin++)
      bins[bin] += mine[bin];
    free(mine);
  }
}

// CHECK-LABEL: :done_once#0
// CHECK: replayed
void done_once(void) {
  int last, product = 1;
#pragma omp parallel
  {
    int seed;
#pragma omp single copyprivate(seed)
    seed = total++;
#pragma omp for lastprivate(last) reduction(* : product) schedule(dynamic)
    for (int i = 0; i < 64; i++)
      product *= last = a[i] + seed;
#pragma omp master
    total = last + product;
#pragma omp masked
    printf("%d\n", total);
  }
}

// CHECK-LABEL: :scratch#0
// CHECK: replayed
// CHECK-LABEL: :scratch#1
// CHECK: replayed
void scratch(int n, int m) {
  int quotient, k = 0;
#pragma omp parallel for private(quotient) linear(k) schedule(static, 2)
  for (int i = 0; i < 64; i++) {
    char text[16];
    snprintf(text, sizeof text, "%d", i);
    if (a[i])
      quotient = total / a[i];
    a[k++] = a[i] ? quotient : (int)strlen(text);
  }
#pragma omp parallel
  {
    double *row = calloc(m, sizeof *row);
#pragma omp for
    for (int i = 0; i < n; i++) {
      for (int j = 0; j < m; j++)
        row[j] = i + j;
      for (int j = 0; j < m; j++)
        x[i] += row[j];
    }
    free(row);
  }
}

__attribute__((pure)) int looks_up(int);
__attribute__((const)) int squares(int);
__attribute__((annotate("pydevmap_harmless"))) void marked(int);
void declared_harmless(int), progress(int);
static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

// CHECK-LABEL: :calls#0
// CHECK: replayed
// CHECK-NOT: only if
// CHECK-NOT: doubt
void calls(int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    assert(a[i] >= 0);
    if (a[i] > 99) {
      for (int j = 0; j < n; j++)
        fprintf(stderr, "%d ", a[j]);
      exit(1);
    }
    x[i] = erf(pow(x[i], 3)) + looks_up(i) + squares(i) + fibonacci(i);
#if __clang_major__ >= 18 // Older ones drop the annotations of a declaration.
    marked(i);
#endif
    declared_harmless(i);
  }
}

// CHECK-LABEL: :pointer#0
// CHECK: replayed
void pointer(void (*visit)(int)) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++)
    visit(i);
}

// CHECK-LABEL: :guarded#0
// CHECK: replayed
// CHECK-NEXT: only if
// CHECK-NOT: doubt
void guarded(int *to, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    to[i] += i;
    if (i % 100 == 0 && verbose)
      progress(i);
  }
}

// CHECK-LABEL: :guarded_twice#0
// CHECK: replayed
void guarded_twice(int steps) {
#pragma omp parallel
  for (int step = 0; step < steps; step++) {
#pragma omp for
    for (int i = 0; i < 64; i++)
      if (++a[i] == 9 && verbose > 1)
        progress(i);
#pragma omp master
    if (verbose)
      progress(step);
  }
}

// CHECK-LABEL: :swapped_in#0
// CHECK: replayed
void swapped_in(void) {
#pragma omp parallel
  {
    double product = 1;
#pragma omp for
    for (int i = 0; i < 64; i++)
      product *= x[i];
#pragma omp atomic
    sum *= product;
  }
}

// CHECK-LABEL: :timed#0
// CHECK: replayed
// CHECK-NOT: only if
void timed(int steps) {
#pragma omp parallel
  for (int step = 0; step < steps; step++) {
    if (total && omp_get_thread_num() == 0)
      started = omp_get_wtime();
#pragma omp for
    for (int i = 0; i < 64; i++) {
      a[i] += i;
      if (omp_get_thread_num() == 0)
        fprintf(stderr, ".");
    }
  }
}

// CHECK-LABEL: :shared_counters#0
// CHECK: replayed
void shared_counters(int n, int *starts) {
#pragma omp parallel for ordered
  for (int i = 0; i < n; i++) {
    for (int j = starts[i]; j < starts[i + 1]; j++)
#pragma omp atomic
      x[a[j]] *= 2;
#pragma omp critical
    a[total++] = i;
#pragma omp ordered
    printf("%d\n", i);
  }
}
