// Regions whose results could change with the thread count are replayed, or left alone.
// RUN: %emit -fopenmp -O0 %s | %print | FileCheck %s
// RUN: %emit -fopenmp -O2 -g %s | %print | FileCheck %s

int omp_get_thread_num(void);
int a[64], total;

// CHECK-LABEL: :clause#0
// CHECK: resized
// CHECK-LABEL: :clause#1
// CHECK: resized
void clause(int n, int wanted) {
#pragma omp parallel for num_threads(3) if (n > 8 && wanted)
  for (int i = 0; i < n; i++)
    a[i] = i;
#pragma omp parallel for if (n > 8)
  for (int i = 0; i < n; i++)
    a[i] = i;
}

static int me(void) { return omp_get_thread_num(); }

// CHECK-LABEL: :by_id#0
// CHECK: replayed: {{.*}} omp_get_thread_num
void by_id(void) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++)
    a[me()] += i;
}

// CHECK-LABEL: :counts_threads#0
// CHECK: replayed: every thread repeats
// CHECK-LABEL: :counts_threads#1
// CHECK: replayed: iterations pass on
void counts_threads(void) {
#pragma omp parallel
  {
#pragma omp atomic
    total++;
#pragma omp for
    for (int i = 0; i < 64; i++)
      a[i] = i;
  }
#pragma omp parallel reduction(+ : total)
  {
    total++;
#pragma omp for
    for (int i = 0; i < 64; i++)
      total += a[i];
  }
}

int omp_get_num_threads(void);

// CHECK-LABEL: :asks_size#0
// CHECK: replayed: {{.*}} omp_get_num_threads
// CHECK: doubt: it has no worksharing loop
void asks_size(void) {
#pragma omp parallel
#pragma omp single
  total = omp_get_num_threads();
}

// CHECK-LABEL: :masked#0
// CHECK: replayed: its masked block
// CHECK-LABEL: :masked#1
// CHECK: resized
void masked(void) {
#pragma omp parallel
#pragma omp masked filter(3)
  total = 1;
#pragma omp parallel
#pragma omp masked
  total = 1;
}

// CHECK-LABEL: :hands_over#0
// CHECK: as written: a loop may wait
void hands_over(void) {
  int ready = 0;
#pragma omp parallel sections
  {
    while (!ready) {
#pragma omp flush
    }
#pragma omp section
    ready = 1;
  }
}

// CHECK-LABEL: :seeded#0
// CHECK: replayed: iterations pass on
// CHECK-LABEL: :seeded#1
// CHECK: replayed: iterations pass on
void seeded(unsigned seed) {
#pragma omp parallel for firstprivate(seed) schedule(dynamic)
  for (int i = 0; i < 64; i++)
    a[i] = seed = seed * 69069 + 1;
  int scratch, k = 0;
#pragma omp parallel for private(scratch) linear(k) reduction(+ : seed) schedule(static, 2)
  for (int i = 0; i < 64; i++) {
    if (a[i])
      scratch = total / a[i];
    seed += a[i];
    a[k++] = a[i] ? scratch : 0;
  }
}

// CHECK-LABEL: :in_task#0
// CHECK: as written: it starts tasks
// CHECK: doubt: it starts tasks
void in_task(void) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++)
#pragma omp task
    a[i] = me();
}

int omp_in_parallel(void);
void step(int), convert_row(int *);

// CHECK-LABEL: :namesakes#0
// CHECK: replayed: it calls step
void namesakes(void) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++) {
    step(omp_in_parallel());
    convert_row(a + i);
  }
}

void _exit(int) __attribute__((noreturn));

// CHECK-LABEL: :status_from_memory#0
// CHECK: replayed: iterations pass on
void status_from_memory(int one) {
#pragma omp parallel
  {
    int seen[4] = {0};
#pragma omp for
    for (int i = 0; i < 64; i++) {
      seen[one]++;
      if (a[i])
        _exit(10 + seen[one]);
    }
  }
}

// CHECK-LABEL: :status_behind_pointer#0
// CHECK: replayed: iterations pass on
void status_behind_pointer(int one) {
#pragma omp parallel
  {
    int first = 0, second = 0, *seen[2] = {&first, &second};
#pragma omp for
    for (int i = 0; i < 64; i++) {
      ++*seen[one];
      if (a[i])
        _exit(10 + *seen[one]);
    }
  }
}

int verbose, unseen(void);

// CHECK-LABEL: :guard_set_as_element#0
// CHECK: replayed: it calls unseen
void guard_set_as_element(int *flags, int one) {
#pragma omp parallel
  {
#pragma omp single
    for (int j = 0; j < one; j++)
      flags[j] = 1;
#pragma omp for
    for (int i = 0; i < 64; i++)
      if (verbose)
        a[i] = unseen();
  }
}
