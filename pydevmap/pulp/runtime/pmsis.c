/* PMSIS's teams, tasks, heaps and counters, over the OpenMP runtime. */
#include "cluster.h"
#include <omp.h>
#include <pmsis.h>

void __kmpc_push_num_threads(void *location, int thread, int threads);
void __kmpc_fork_call(void *location, int count, void *region, ...);
void exit(int status), *malloc(size_t size), free(void *block);

static int last_team;

int pi_core_id(void) { return core_id(); }
int pi_cl_cluster_nb_cores(void) { return omp_get_max_threads(); }
int pi_cl_team_nb_cores(void) {
  return team_size ? team_size : last_team ? last_team : omp_get_max_threads();
}
void(pi_cl_team_barrier)(void) { barrier(); }
void pi_cl_team_critical_enter(void) { enter_critical(); }
void pi_cl_team_critical_exit(void) { leave_critical(); }

static void run_member(int *thread, int *bound, void (*entry)(void *),
                       void *argument) {
  entry(argument);
}

void pi_cl_team_fork(int cores, void (*entry)(void *), void *argument) {
  if (cores)
    last_team = cores < CORES ? cores : CORES;
  if (last_team)
    __kmpc_push_num_threads(0, core_id(), last_team);
  __kmpc_fork_call(0, 2, run_member, entry, argument);
}

struct pi_cluster_task *pi_cluster_task(struct pi_cluster_task *task,
                                        void (*entry)(void *), void *argument) {
  *task = (struct pi_cluster_task){.entry = entry, .arg = argument};
  return task;
}

int pi_cluster_send_task_to_cl(struct pi_device *device,
                               struct pi_cluster_task *task) {
  int usual = omp_get_max_threads();
  omp_set_num_threads(task->nb_cores ? task->nb_cores : usual);
  last_team = 0;
  task->entry(task->arg);
  omp_set_num_threads(usual);
  return 0;
}

pi_task_t *pi_task_callback(pi_task_t *done, void (*callback)(void *),
                            void *argument) {
  *done = (pi_task_t){callback, argument};
  return done;
}

int pi_cluster_send_task_to_cl_async(struct pi_device *device,
                                     struct pi_cluster_task *task,
                                     pi_task_t *done) {
  pi_cluster_send_task_to_cl(device, task);
  if (done->callback)
    done->callback(done->argument);
  return 0;
}

int pmsis_kickoff(void *entry) {
  ((void (*)(void))entry)();
  return 0;
}

void pmsis_exit(int status) { exit(status); }
void *pi_l2_malloc(int size) { return malloc(size); }
void pi_l2_free(void *block, int size) { free(block); }

/* TCDM between the data and the stacks, as a list of gaps by address. */
extern char __bss_end[], __stack_floor[];
static struct gap {
  struct gap *next;
  uint32_t size;
} *gaps;

static uint32_t in_whole_gaps(uint32_t size) {
  return (size + sizeof *gaps - 1) & -sizeof *gaps;
}

void pi_cl_l1_free(struct pi_device *device, void *block, int size) {
  if (!block || !size)
    return;
  enter_critical();
  struct gap **link = &gaps, *freed = block;
  while (*link && *link < freed)
    link = &(*link)->next;
  *freed = (struct gap){*link, in_whole_gaps(size)};
  *link = freed;
  for (struct gap *gap = gaps; gap; gap = gap->next)
    while ((char *)gap + gap->size == (char *)gap->next)
      *gap = (struct gap){gap->next->next, gap->size + gap->next->size};
  leave_critical();
}

void *pi_cl_l1_malloc(struct pi_device *device, uint32_t size) {
  static int is_ready;
  void *block = 0;
  size = in_whole_gaps(size);
  enter_critical();
  if (!is_ready)
    pi_cl_l1_free(device, __bss_end, __stack_floor - __bss_end);
  is_ready = 1;
  for (struct gap **link = &gaps; size && *link; link = &(*link)->next) {
    struct gap *gap = *link;
    if (gap->size < size)
      continue;
    gap->size -= size;
    block = (char *)gap + gap->size;
    if (!gap->size)
      *link = gap->next;
    break;
  }
  leave_critical();
  return block;
}

#define WRITE_CSR(number, value)                                               \
  __asm__ volatile("csrw %0, %1" ::"i"(number), "r"(value) : "memory")
#define RETURN_COUNTER(event)                                                  \
  case event:                                                                  \
    __asm__ volatile("csrr %0, %1" : "=r"(count) : "i"(FIRST_COUNTER + event)); \
    return count

enum { FIRST_COUNTER = 0x780, ALL_COUNTERS = 0x79f };
enum { COUNTER_MASK = 0xcc0, COUNTER_MODE = 0xcc1 };
/* The second timer, since main() reads the first. */
enum { SECOND_TIMER = 4 };

void pi_perf_conf(unsigned events) { WRITE_CSR(COUNTER_MASK, events); }

void pi_perf_reset(void) {
  REGISTER(TIMER_COUNT + SECOND_TIMER) = 0;
  WRITE_CSR(ALL_COUNTERS, 0);
}

void pi_perf_start(void) {
  REGISTER(TIMER_CONFIGURE + SECOND_TIMER) = 1;
  WRITE_CSR(COUNTER_MODE, 3);
}

void pi_perf_stop(void) {
  WRITE_CSR(COUNTER_MODE, 0);
  REGISTER(TIMER_CONFIGURE + SECOND_TIMER) = 0;
}

unsigned pi_perf_read(int event) {
  unsigned count;
  switch (event) {
    RETURN_COUNTER(PI_PERF_ACTIVE_CYCLES);
    RETURN_COUNTER(PI_PERF_INSTR);
    RETURN_COUNTER(PI_PERF_LD);
    RETURN_COUNTER(PI_PERF_ST);
    RETURN_COUNTER(PI_PERF_TCDM_CONT);
  }
  return event == PI_PERF_CYCLES ? REGISTER(TIMER_COUNT + SECOND_TIMER) : 0;
}
