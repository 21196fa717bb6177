/* The OpenMP functions that the PULP runtime has. */
#ifndef PYDEVMAP_OMP_H
#define PYDEVMAP_OMP_H

#ifdef __cplusplus
extern "C" {
#endif

int omp_get_thread_num(void);
int omp_get_num_threads(void);
int omp_get_max_threads(void);
int omp_get_num_procs(void);
int omp_get_thread_limit(void);
int omp_in_parallel(void);
int omp_get_dynamic(void);
void omp_set_dynamic(int enabled);
void omp_set_num_threads(int threads);

/* A lock must lie in TCDM. */
typedef struct {
  volatile unsigned taken;
} omp_lock_t;

void omp_init_lock(omp_lock_t *lock);
void omp_destroy_lock(omp_lock_t *lock);
void omp_set_lock(omp_lock_t *lock);
void omp_unset_lock(omp_lock_t *lock);
int omp_test_lock(omp_lock_t *lock);

#ifdef __cplusplus
}
#endif

#endif
