/* Worksharing loops. clang normalises each one to run from 0 to an inclusive
   upper bound in steps of 1, over a 32-bit or a 64-bit counter. */
#include "cluster.h"

enum {
  STATIC = 34,
  DYNAMIC = 35,
  /* An ordered loop's schedule is 32 more than the plain one's. */
  FIRST_ORDERED = 64,
  SCHEDULE_BITS = 0xff
};

#define DEFINE_STATIC_INIT(suffix, counter)                                    \
  void __kmpc_for_static_init_##suffix(                                        \
      void *location, int thread, int schedule, int *is_last, counter *lower,  \
      counter *upper, counter *stride, counter step, counter chunk) {          \
    unsigned threads = team_size;                                              \
    counter final = *upper;                                                    \
    if (__builtin_expect(!threads, 0))                                         \
      threads = 1, thread = 0;                                                 \
    if (__builtin_expect((schedule & SCHEDULE_BITS) == STATIC, 1)) {           \
      chunk = final / threads + 1;                                             \
      *is_last = final - thread * chunk < chunk;                               \
      *stride = final + 1;                                                     \
    } else {                                                                   \
      chunk = chunk < 1 ? 1 : chunk > final ? final + 1 : chunk;               \
      *is_last = final / chunk % threads == (unsigned)thread;                  \
      *stride = chunk * threads;                                               \
    }                                                                          \
    /* The caller clamps the upper bound to the loop's own. */                 \
    *lower = thread * chunk;                                                   \
    *upper = thread * chunk + chunk - 1;                                       \
  }                                                                            \
  __typeof__(__kmpc_for_static_init_##suffix)                                  \
      __kmpc_for_static_init_##suffix##u                                       \
      __attribute__((alias("__kmpc_for_static_init_" #suffix)));

DEFINE_STATIC_INIT(4, uint32_t)
DEFINE_STATIC_INIT(8, uint64_t)

void __kmpc_for_static_fini(void *location, int thread) {}

/* The iterations of a team's dynamic loops are numbered in one sequence. A
   thread leaves a loop only once all of it is claimed, so `nowait` loops can
   overlap with no state but these two marks. The numbers may wrap around. */
static uint32_t claimed;
static volatile uint32_t ordered_done;

static struct loop {
  uint32_t first, trips, chunk;
  /* The iteration in hand, for `ordered`. */
  uint32_t ticket;
  int is_guided;
  /* A core that runs alone takes its whole loop at once. */
  uint32_t trips_alone;
} loops[CORES];
static int loops_were_used;

/* A new team starts a new sequence. */
void rt_forget_loops(void) {
  if (!loops_were_used)
    return;
  claimed = ordered_done = loops_were_used = 0;
  for (int core = 0; core < CORES; core++)
    loops[core].first = loops[core].trips = 0;
}

static void begin_loop(int thread, int schedule, uint32_t trips, int chunk) {
  struct loop *loop = &loops[thread];
  if (!team_size) {
    loop->trips_alone = trips;
    return;
  }
  schedule &= SCHEDULE_BITS;
  int is_ordered = schedule >= FIRST_ORDERED;
  loops_were_used = 1;
  loop->first += loop->trips;
  loop->trips = trips;
  loop->chunk = chunk < 1 ? 1 : chunk;
  loop->is_guided = !is_ordered && schedule > DYNAMIC;
  if (is_ordered) {
    /* All earlier loops must be over before this one's turns are counted. */
    barrier();
    if (thread == 0)
      ordered_done = loop->first;
    barrier();
  }
}

/* Returns how many iterations the thread got, starting at *start. */
static uint32_t claim_chunk(int thread, uint32_t *start, int *is_last) {
  struct loop *loop = &loops[thread];
  if (!team_size) {
    uint32_t size = loop->trips_alone;
    *start = loop->trips_alone = 0;
    *is_last |= size != 0;
    return size;
  }
  lock();
  uint32_t done = claimed - loop->first;
  uint32_t left = done < loop->trips ? loop->trips - done : 0;
  uint32_t size = loop->chunk;
  if (loop->is_guided && left / (2 * team_size) > size)
    size = left / (2 * team_size);
  if (size > left)
    size = left;
  loop->ticket = claimed;
  claimed += size;
  unlock();
  *start = done;
  if (size)
    *is_last = size == left;
  return size;
}

void __kmpc_ordered(void *location, int thread) {
  while (team_size && ordered_done != loops[thread].ticket) {
  }
  fence();
}

void __kmpc_end_ordered(void *location, int thread) { fence(); }

static void end_ordered_iteration(int thread) {
  __kmpc_ordered(0, thread);
  if (team_size)
    ordered_done = ++loops[thread].ticket;
}

#define DEFINE_DISPATCH(suffix, counter)                                       \
  void __kmpc_dispatch_init_##suffix(void *location, int thread, int schedule, \
                                     counter lower, counter upper,             \
                                     counter step, counter chunk) {            \
    begin_loop(thread, schedule, upper + 1, chunk);                            \
  }                                                                            \
  int __kmpc_dispatch_next_##suffix(void *location, int thread, int *is_last,  \
                                    counter *lower, counter *upper,            \
                                    counter *stride) {                         \
    uint32_t start, size = claim_chunk(thread, &start, is_last);               \
    *lower = start;                                                            \
    *upper = start + size - 1;                                                 \
    *stride = 1;                                                               \
    return size != 0;                                                          \
  }                                                                            \
  void __kmpc_dispatch_fini_##suffix(void *location, int thread) {             \
    end_ordered_iteration(thread);                                             \
  }

DEFINE_DISPATCH(4, uint32_t)
DEFINE_DISPATCH(4u, uint32_t)
DEFINE_DISPATCH(8, uint64_t)
DEFINE_DISPATCH(8u, uint64_t)

void __kmpc_dispatch_deinit(void *location, int thread) {}
