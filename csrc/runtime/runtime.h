//===- runtime.h - The C that is put into programs ------------------------===//
//
// Every .c file of this folder is compiled, as one unit, into bitcode that the
// plugin holds. A pass calls any function that is not static by its name (see
// CallRuntime.h), which copies it and what it uses into the user's module.
//
// One bitcode serves every target, so this code
//   - includes no header of the C library, and declares what it calls;
//   - passes only pointers, bool, int32_t and 64-bit integers;
//   - stores no pointer, unless it is only for 64-bit targets.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_RUNTIME_RUNTIME_H
#define PYDEVMAP_RUNTIME_RUNTIME_H

#include <stdbool.h>
#include <stdint.h>

/// On a target with no operating system, NAME_on_bare_metal takes the place of
/// a function NAME that is marked with this.
#define HOSTED __attribute__((weak))
#define COLD __attribute__((cold, noinline))

/// A program or shared library has one copy of such a function and of all that
/// it uses, where other functions are copied into each file.
#define SHARED __attribute__((visibility("hidden"), noinline))

/// A symbol that some file of the program may define: see markers.h.
#define MARKER extern const char __attribute__((weak))

/// PYDEVMAP_THREADS, or NO_LIMIT; 0 if the program was started with
/// PYDEVMAP=off. Once inlined, it costs one load and one branch.
uint32_t most_threads(void);
#define NO_LIMIT UINT32_MAX

static inline bool is_on(void) { return most_threads(); }

/// Anything but a positive whole number gives NO_LIMIT.
static uint32_t read_limit(const char *Text);

/// Whether a plain loop may run on that many threads, in this program.
bool may_resize(bool UsesFloats, uint32_t Threads);

/// Whether a team may have fewer threads, if it keeps more than one.
static bool may_release_workers(void);

char *getenv(const char *Name);
char *secure_getenv(const char *Name);
int32_t __cxa_atexit(void (*Handler)(void *), void *Argument, void *Library);
extern char __attribute__((weak, visibility("hidden"))) __dso_handle;
int32_t *__errno_location(void);
/// Weak, since a file that only asks for its thread's id may link with stubs.
__attribute__((weak)) int32_t omp_get_level(void);
int32_t omp_get_max_threads(void);
int32_t omp_get_num_threads(void);
int32_t omp_get_active_level(void);
int32_t omp_get_max_active_levels(void);
int32_t __kmpc_global_thread_num(void *Location);
void __kmpc_fork_call(void *Location, int32_t Captures, void *Body, ...);
void __kmpc_serialized_parallel(void *Location, int32_t Thread);
void __kmpc_end_serialized_parallel(void *Location, int32_t Thread);
void __kmpc_push_num_threads(void *Location, int32_t Thread, int32_t Count);

/// Clause is the value of the region's num_threads, or 0.
static inline int32_t own_team(int32_t Clause) {
  return Clause > 0 ? Clause : omp_get_max_threads();
}

#endif
