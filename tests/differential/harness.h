/* What every generated program can use, in C and in C++. */
#include <assert.h>
#include <errno.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __cplusplus
#include <atomic>
#include <vector>
#define FAR extern "C"
#else
#define FAR extern
#endif

#ifdef __clang__
#define HARMLESS __attribute__((annotate("pydevmap_harmless")))
#else
#define HARMLESS
#endif

struct Job { int size, verbose; };
struct Pair { unsigned first, second; };
struct Program { void (*run)(int n); int needs_team; };

FAR const struct Program programs[];
FAR unsigned in[128];
FAR int zero, one; /* Values that the compiler cannot know. */

FAR void keep(unsigned long value); /* Adds to the program's result. */
FAR void keep_array(const unsigned *array);
FAR unsigned *new_array(void);
FAR HARMLESS void note_team(void);
