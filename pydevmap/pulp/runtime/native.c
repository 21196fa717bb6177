/* Drives a kernel file on the build machine, in one thread, for the checksum
   that each simulation must print. */
#include <omp.h>
#include <stdio.h>

void setup(void), kernel(void);
unsigned checksum(void);

int omp_get_thread_num(void) { return 0; }
int omp_get_num_threads(void) { return 1; }
int omp_get_max_threads(void) { return 1; }
int omp_get_num_procs(void) { return 1; }
int omp_get_thread_limit(void) { return 1; }
int omp_in_parallel(void) { return 0; }
int omp_get_dynamic(void) { return 0; }
void omp_set_dynamic(int enabled) {}
void omp_set_num_threads(int threads) {}
void omp_init_lock(omp_lock_t *lock) {}
void omp_destroy_lock(omp_lock_t *lock) {}
void omp_set_lock(omp_lock_t *lock) {}
void omp_unset_lock(omp_lock_t *lock) {}
int omp_test_lock(omp_lock_t *lock) { return 1; }

int main(void) {
  setup();
  kernel();
  printf("checksum=%08x\n", checksum());
}
