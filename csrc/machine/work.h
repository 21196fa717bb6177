//===- work.h - The work of one call, in terms with one unit each ---------===//
//
// This folder's C headers turn work into a price. The compiler, the code that
// is put into programs and Python all call them, so they cannot disagree.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_MACHINE_WORK_H
#define PYDEVMAP_MACHINE_WORK_H

#include <stdint.h>

/// An operation is a cycle of one core on a CPU or a cluster, and one step of
/// the source for a GPU. Bytes are those of block copies. Items are the
/// iterations that threads can share. A hand-over passes a lock or a loop's
/// next chunk between threads, and an update changes a word that they all
/// share.
#define WORK_TERMS(TERM)                                                       \
  TERM(Operations)                                                             \
  TERM(Bytes) TERM(Items) TERM(Barriers) TERM(HandOvers) TERM(Updates)

struct Work {
#define PYDEVMAP_TERM(Name) uint64_t Name;
  WORK_TERMS(PYDEVMAP_TERM)
#undef PYDEVMAP_TERM
};

/// The least that a team pays to synchronise, in units of one update. More
/// cores do not shorten it.
enum { ForkUpdates = 256, BarrierUpdates = 128, HandOverUpdates = 8 };

enum { CopiedBytesACycle = 32 };

#endif
