//===- summary.h - What a file says of each of its harmless functions -----===//
//
// The one definition for linked.c and for the compiler, which writes these.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_RUNTIME_SUMMARY_H
#define PYDEVMAP_RUNTIME_SUMMARY_H

#include <stdint.h>

/// Starts the name of each symbol that the files of a program share. Change the
/// number with any layout or function that they must agree on.
#define PYDEVMAP_SHARED_PREFIX "pydevmap.1."

/// Followed by a function's symbol, it names that function's summary.
#define PYDEVMAP_SUMMARY_PREFIX PYDEVMAP_SHARED_PREFIX "summary."

/// What a function may do that is harmless by itself, but not everywhere.
enum Trait {
  /// It reads what another thread may change meanwhile, so a loop around it
  /// may be waiting.
  Listens = 1,
  /// It reaches a barrier, or anything else where the next member takes over.
  Switches = 2,
  /// It takes a lock that it does not give back, or the reverse.
  HoldsLock = 4
};

struct FunctionSummary;

struct SummaryCall {
  /// Null if the callee's file has no summary for it.
  const struct FunctionSummary *Callee;
  /// The traits that nothing behind this call may have.
  uint64_t Forbidden;
};

/// It is followed by its calls into other files.
struct FunctionSummary {
  /// The body that was read, and the one that the function's name leads to.
  /// Both are null if nothing can replace it.
  const void *Read, *Linked;
  uint32_t Traits, Calls;
};

#endif
