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

/// False if the program was started with PYDEVMAP=off. Once inlined, it costs
/// one load and one branch.
bool is_on(void);

int32_t omp_get_level(void);
int32_t omp_get_max_threads(void);

#endif
