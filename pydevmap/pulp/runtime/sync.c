/* Barriers, critical sections, reductions, locks and atomics. */
#include "cluster.h"
#include <omp.h>
#include <stdbool.h>
#include <string.h>

void __kmpc_barrier(void *location, int thread) { barrier(); }
void __kmpc_flush(void *location) { fence(); }

/* Critical sections of every name, and atomics, share the one mutex. Its holder
   may take it again, so that they can nest. */
static int holds[CORES];

void __kmpc_critical(void *location, int thread, void *name) {
  if (holds[thread]++ == 0)
    lock();
}

void __kmpc_end_critical(void *location, int thread, void *name) {
  if (--holds[thread] == 0)
    unlock();
}

void __kmpc_critical_with_hint(void *location, int thread, void *name,
                               unsigned hint) {
  __kmpc_critical(location, thread, name);
}

/* The answer 1 has each thread add its own part, here under the mutex. */
int __kmpc_reduce_nowait(void *location, int thread, int count, size_t size,
                         void *parts, void *combine, void *name) {
  if (team_size)
    lock();
  return 1;
}

__typeof__(__kmpc_reduce_nowait) __kmpc_reduce
    __attribute__((alias("__kmpc_reduce_nowait")));

/* clang itself adds the barrier that ends a reduction without `nowait`. */
void __kmpc_end_reduce_nowait(void *location, int thread, void *name) {
  if (team_size)
    unlock();
}

__typeof__(__kmpc_end_reduce_nowait) __kmpc_end_reduce
    __attribute__((alias("__kmpc_end_reduce_nowait")));

int __kmpc_master(void *location, int thread) { return !thread || !team_size; }
void __kmpc_end_master(void *location, int thread) {}
int __kmpc_single(void *location, int thread) { return !thread || !team_size; }
void __kmpc_end_single(void *location, int thread) {}

int __kmpc_masked(void *location, int thread, int chosen) {
  return chosen == omp_get_thread_num();
}

void __kmpc_end_masked(void *location, int thread) {}

void __kmpc_copyprivate(void *location, int thread, size_t size, void *own,
                        void (*copy)(void *to, void *from), int is_source) {
  static void *source;
  if (!team_size)
    return;
  if (is_source)
    source = own;
  barrier();
  if (!is_source)
    copy(own, source);
  barrier();
}

void omp_init_lock(omp_lock_t *handle) { handle->taken = 0; }
void omp_destroy_lock(omp_lock_t *handle) {}

int omp_test_lock(omp_lock_t *handle) {
  int was_free = REGISTER((uint32_t)&handle->taken + TEST_AND_SET) == 0;
  fence();
  return was_free;
}

void omp_set_lock(omp_lock_t *handle) {
  while (!omp_test_lock(handle)) {
  }
}

void omp_unset_lock(omp_lock_t *handle) {
  fence();
  handle->taken = 0;
}

/* The cores have no atomic instructions, so clang calls libatomic's functions.
   Their names are builtins, which C can define only under another name. */
#define ATOMIC(result, name, ...)                                              \
  result rt_atomic_##name(__VA_ARGS__) __asm__("__atomic_" #name);             \
  result rt_atomic_##name(__VA_ARGS__)

ATOMIC(void, load, size_t size, void *place, void *result, int order) {
  enter_critical();
  memcpy(result, place, size);
  leave_critical();
}

ATOMIC(void, store, size_t size, void *place, void *value, int order) {
  enter_critical();
  memcpy(place, value, size);
  leave_critical();
}

ATOMIC(bool, compare_exchange, size_t size, void *place, void *expected,
       void *value, int order, int failure_order) {
  enter_critical();
  bool matches = memcmp(place, expected, size) == 0;
  memcpy(matches ? place : expected, matches ? value : place, size);
  leave_critical();
  return matches;
}

#define DEFINE_UPDATE(name, type, result)                                      \
  ATOMIC(type, name, type *place, type value, int order) {                     \
    enter_critical();                                                          \
    type old = *place;                                                         \
    *place = result;                                                           \
    leave_critical();                                                          \
    return old;                                                                \
  }

#define DEFINE_ATOMICS(size, type)                                             \
  DEFINE_UPDATE(store_##size, type, value)                                     \
  DEFINE_UPDATE(exchange_##size, type, value)                                  \
  DEFINE_UPDATE(fetch_add_##size, type, old + value)                           \
  DEFINE_UPDATE(fetch_sub_##size, type, old - value)                           \
  DEFINE_UPDATE(fetch_and_##size, type, old &value)                            \
  DEFINE_UPDATE(fetch_or_##size, type, old | value)                            \
  DEFINE_UPDATE(fetch_xor_##size, type, old ^ value)                           \
  ATOMIC(type, load_##size, type *place, int order) {                          \
    return rt_atomic_fetch_or_##size(place, 0, order);                         \
  }                                                                            \
  ATOMIC(bool, compare_exchange_##size, type *place, type *expected,           \
         type value, int order, int failure_order) {                           \
    enter_critical();                                                          \
    type old = *place;                                                         \
    bool matches = old == *expected;                                           \
    if (matches)                                                               \
      *place = value;                                                          \
    leave_critical();                                                          \
    *expected = old;                                                           \
    return matches;                                                            \
  }

DEFINE_ATOMICS(1, uint8_t)
DEFINE_ATOMICS(2, uint16_t)
DEFINE_ATOMICS(4, uint32_t)
DEFINE_ATOMICS(8, uint64_t)
