/* Parallel regions. A fork is one push to the dispatch FIFO and a join is one
   barrier; cores outside the team sleep throughout. A nested region runs on the
   thread that meets it. */
#include "cluster.h"
#include <omp.h>
#include <stdarg.h>

#define REGISTER_CAPTURES 6

typedef void body(int *, int *, ...);

int main(void);
void exit(int status);
void rt_call_with_many(int *thread, int count, void **captures, body *region);

/* The default team size. `simulate --cores` rewrites it in the ELF file. */
int rt_team_size = CORES;

static struct {
  int team_size, capture_count;
  /* On core 0's stack, where __kmpc_fork_call received them. */
  void **captures;
  int is_running;
} job;
/* What num_threads asked of each core's next region. */
static int requested[CORES];
static struct {
  int depth, outer_team_size;
} serialized[CORES];

static inline __attribute__((always_inline)) void
call(body *region, int thread, int count, void **captures) {
  if (count == 0)
    region(&thread, &thread);
  else if (count <= REGISTER_CAPTURES)
    region(&thread, &thread, captures[0], captures[1], captures[2], captures[3],
           captures[4], captures[5]);
  else
    rt_call_with_many(&thread, count, captures, region);
}

static __attribute__((noinline)) void form_team(int size) {
  uint32_t members = (1u << size) - 1;
  REGISTER(BARRIER_MEMBERS) = members;
  REGISTER(BARRIER_TARGETS) = members;
  REGISTER(DISPATCH_TEAM) = members & ~1u;
  job.team_size = size;
  rt_forget_loops();
}

void rt_core_entry(int core) {
  REGISTER(EVENT_MASK) = 7u << 16; /* Barrier, mutex and dispatch. */
  while (core != 0) {
    body *region = (body *)sleep_on(DISPATCH_FIFO);
    team_size = job.team_size;
    call(region, core, job.capture_count, job.captures);
    sleep_on(BARRIER_WAIT);
  }
  form_team(rt_team_size);
  REGISTER(TIMER_CONFIGURE) = 1;
  exit(main());
}

static __attribute__((noinline, cold)) void run_nested(body *region, int count,
                                                       void **captures) {
  int core = core_id(), outer_team_size = team_size;
  requested[core] = 0;
  team_size = 0;
  call(region, core, count, captures);
  team_size = outer_team_size;
}

void __kmpc_fork_call(void *location, int count, body *region, ...) {
  /* On RISC-V a va_list points at the arguments, laid out as an array. */
  va_list captures;
  va_start(captures, region);
  if (job.is_running) {
    run_nested(region, count, captures);
  } else {
    int size = requested[0] ? requested[0] : rt_team_size;
    if (__builtin_expect(size != job.team_size, 0))
      form_team(size);
    requested[0] = 0;
    job.capture_count = count;
    job.captures = captures;
    job.is_running = 1;
    fence();
    REGISTER(DISPATCH_FIFO) = (uint32_t)region;
    team_size = job.team_size;
    call(region, 0, job.capture_count, job.captures);
    sleep_on(BARRIER_WAIT);
    team_size = job.is_running = 0;
  }
  va_end(captures);
}

static int within_cluster(int threads) {
  return threads < 1 ? 1 : threads > CORES ? CORES : threads;
}

void __kmpc_push_num_threads(void *location, int thread, int threads) {
  requested[thread] = within_cluster(threads);
}

void __kmpc_push_proc_bind(void *location, int thread, int policy) {}

void __kmpc_serialized_parallel(void *location, int thread) {
  requested[thread] = 0;
  if (serialized[thread].depth++ == 0)
    serialized[thread].outer_team_size = team_size;
  team_size = 0;
}

void __kmpc_end_serialized_parallel(void *location, int thread) {
  if (--serialized[thread].depth == 0)
    team_size = serialized[thread].outer_team_size;
}

int __kmpc_global_thread_num(void *location) { return core_id(); }
int omp_get_thread_num(void) { return team_size ? core_id() : 0; }
int omp_get_num_threads(void) { return team_size ? team_size : 1; }
int omp_get_max_threads(void) { return rt_team_size; }
int omp_get_num_procs(void) { return CORES; }
int omp_get_thread_limit(void) { return CORES; }
int omp_in_parallel(void) { return job.is_running && job.team_size > 1; }
int omp_get_dynamic(void) { return 0; }
void omp_set_dynamic(int enabled) {}

void omp_set_num_threads(int threads) {
  /* Inside a region it could only affect nested ones. */
  if (!job.is_running)
    rt_team_size = within_cluster(threads);
}
