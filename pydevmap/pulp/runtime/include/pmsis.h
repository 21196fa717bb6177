/* The calls of PMSIS, the PULP SDK's interface, that the PULP runtime has.
   main() runs on the cluster's core 0, so sending a task there is a call. */
#ifndef PYDEVMAP_PMSIS_H
#define PYDEVMAP_PMSIS_H

#include <stddef.h>
#include <stdint.h>
#if __has_include(<string.h>)
#include <string.h>
#endif
#if __has_include(<stdio.h>)
#include <stdio.h>
#include <stdlib.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Data without a mark lie in TCDM. */
#define PI_L1
#define PI_CL_L1
#define PI_L2 __attribute__((section(".l2")))

int pi_core_id(void);
static inline int pi_cluster_id(void) { return 0; }
/* The default team size, which `simulate --cores` sets. */
int pi_cl_cluster_nb_cores(void);
/* The size of the last team; before a task's first fork, the default. */
int pi_cl_team_nb_cores(void);
/* 0 cores stand for pi_cl_team_nb_cores(). */
void pi_cl_team_fork(int cores, void (*entry)(void *), void *argument);
/* Some SDKs pass it a barrier's number. */
void pi_cl_team_barrier(void);
#define pi_cl_team_barrier(...) (pi_cl_team_barrier)()
void pi_cl_team_critical_enter(void);
void pi_cl_team_critical_exit(void);

typedef enum { PI_CL_DMA_DIR_LOC2EXT, PI_CL_DMA_DIR_EXT2LOC } pi_cl_dma_dir_e;

typedef struct {
  int id;
} pi_cl_dma_cmd_t;

/* `ext` is in L2 and `loc` in TCDM. A 2D copy has rows of `length` bytes,
   `stride` apart in L2. With `merge`, it shares this core's last copy's wait. */
typedef struct {
  int id;
  uint32_t ext, loc, size;
  pi_cl_dma_dir_e dir;
  uint8_t merge;
  uint32_t stride, length;
} pi_cl_dma_copy_t, pi_cl_dma_copy_2d_t;

void pi_cl_dma_memcpy(pi_cl_dma_copy_t *copy);
void pi_cl_dma_memcpy_2d(pi_cl_dma_copy_2d_t *copy);
void pi_cl_dma_cmd(uint32_t ext, uint32_t loc, uint32_t size,
                   pi_cl_dma_dir_e dir, pi_cl_dma_cmd_t *command);
void pi_cl_dma_cmd_2d(uint32_t ext, uint32_t loc, uint32_t size,
                      uint32_t stride, uint32_t length, pi_cl_dma_dir_e dir,
                      pi_cl_dma_cmd_t *command);
/* Takes a copy or a command. */
void pi_cl_dma_wait(void *transfer);
static inline void pi_cl_dma_cmd_wait(pi_cl_dma_cmd_t *command) {
  pi_cl_dma_wait(command);
}
void pi_cl_dma_flush(void);

typedef struct pi_device {
  void *config;
} pi_device_t;

typedef struct pi_cluster_conf {
  int id;
} pi_cluster_conf_t;

/* The stacks are set when linking, so their sizes here are not read. */
typedef struct pi_cluster_task {
  void (*entry)(void *);
  void *arg, *stacks;
  uint32_t stack_size, slave_stack_size;
  int nb_cores;
} pi_cluster_task_t;

static inline void pi_cluster_conf_init(struct pi_cluster_conf *conf) {
  conf->id = 0;
}
static inline void pi_open_from_conf(struct pi_device *device, void *conf) {
  device->config = conf;
}
static inline int pi_cluster_open(struct pi_device *device) { return 0; }
static inline int pi_cluster_close(struct pi_device *device) { return 0; }
struct pi_cluster_task *pi_cluster_task(struct pi_cluster_task *task,
                                        void (*entry)(void *), void *argument);
int pi_cluster_send_task_to_cl(struct pi_device *device,
                               struct pi_cluster_task *task);

/* What to do when an asynchronous call is done, which here is as it returns. */
typedef struct pi_task {
  void (*callback)(void *), *argument;
} pi_task_t;

pi_task_t *pi_task_callback(pi_task_t *done, void (*callback)(void *),
                            void *argument);
static inline pi_task_t *pi_task_block(pi_task_t *done) {
  return pi_task_callback(done, 0, 0);
}
static inline void pi_task_wait_on(pi_task_t *done) {}
static inline void pi_yield(void) {}
int pi_cluster_send_task_to_cl_async(struct pi_device *device,
                                     struct pi_cluster_task *task,
                                     pi_task_t *done);

int pmsis_kickoff(void *entry);
void pmsis_exit(int status);

void *pi_cl_l1_malloc(struct pi_device *device, uint32_t size);
void pi_cl_l1_free(struct pi_device *device, void *block, int size);
#define pi_l1_malloc pi_cl_l1_malloc
#define pi_l1_free pi_cl_l1_free
void *pi_l2_malloc(int size);
void pi_l2_free(void *block, int size);

/* Each core's own counters. A core's cycles leave out its sleep. */
typedef enum {
  PI_PERF_ACTIVE_CYCLES = 0,
  PI_PERF_INSTR = 1,
  PI_PERF_LD = 5,
  PI_PERF_ST = 6,
  PI_PERF_TCDM_CONT = 16,
  /* The cluster's timer, which all cores share. */
  PI_PERF_CYCLES = 17
} pi_perf_event_e;

void pi_perf_conf(unsigned events);
void pi_perf_reset(void);
void pi_perf_start(void);
void pi_perf_stop(void);
unsigned pi_perf_read(int event);

#ifdef __cplusplus
}
#endif

#endif
