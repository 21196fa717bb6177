/* What every generated program can use, in C and in C++. */
#include <assert.h>
#include <errno.h>
#include <fenv.h>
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
#include <exception>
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

/* A definition that another file overrides: the loader does so in a shared library. */
#ifdef SHARED_LIBRARY
#define REPLACEABLE __attribute__((noinline))
#else
#define REPLACEABLE __attribute__((weak))
#endif

struct Job { int size, verbose; };
struct Pair { unsigned first, second; };
struct Program { void (*run)(int n); int needs_team; };

FAR const struct Program programs[];
FAR unsigned in[128];
FAR int zero, one; /* Values that the compiler cannot know. */

FAR void keep(unsigned long value); /* Adds to the program's result. */
FAR void keep_array(const unsigned *array);
FAR void keep_bits(double value);
FAR unsigned *new_array(void);

/* The probe's region learns its real threads from a callee that is falsely declared harmless. */
FAR void probe(void);
FAR HARMLESS void note_carrier(int member);
