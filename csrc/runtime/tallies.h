//===- tallies.h - The data of a program under measurement ----------------===//
//
// The one definition for measure.c, the pass that calls it, and Python.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_RUNTIME_TALLIES_H
#define PYDEVMAP_RUNTIME_TALLIES_H

#include <stdint.h>

/// Names the folder that receives a file for each region.
#define PYDEVMAP_FOLDER_VARIABLE "PYDEVMAP_MEASURE"

enum { TallyFormat = 3, TallyBuckets = 512, CallsASample = 31 };

/// Sums over the calls of about one size, and the largest of their sizes. To
/// save time, the sums after that take only one call in CallsASample.
// clang-format off
#define PYDEVMAP_TALLY_FIELDS(FIELD)                                           \
  FIELD(calls) FIELD(nanoseconds) FIELD(largest)                               \
  FIELD(iterations) FIELD(demand) FIELD(transfer) FIELD(team)
// clang-format on

struct Tally {
#define PYDEVMAP_FIELD(Name) uint64_t Name;
  PYDEVMAP_TALLY_FIELDS(PYDEVMAP_FIELD)
#undef PYDEVMAP_FIELD
};

/// The start of a region's file. Its description follows, in JSON.
struct Tallies {
  /// The most threads for calls of each size, if the file was there before the
  /// run. 0 keeps them all, and -N forces the team itself down to N.
  int32_t Counts[TallyBuckets];
  struct Tally Warm[TallyBuckets];
  /// Each process's first call, which may pay for starting the threads.
  struct Tally First[TallyBuckets];
};

struct MeasuredRegion {
  /// Null before the first call.
  struct Tallies *Mapped;
  const char *FileName;
  const char *Description;
  int64_t DescriptionLength;
  /// The threads that ran the latest call.
  int64_t Team;
};

/// On the stack of the function that forks.
struct MeasuredCall {
  /// Null if the call is not timed.
  struct Tally *Sums;
  int64_t Start;
  /// The rest is for the launch of a target construct.
  uint64_t Iterations, Demand, Transfer, OnHost, IsFirst;
};

/// Sizes up to 15 have a bucket each; then there are 8 to an octave.
static inline uint64_t bucketOf(uint64_t Size) {
  uint64_t Octave = Size < 16 ? 0 : 60 - __builtin_clzll(Size);
  return 8 * Octave + (Size >> Octave);
}

#endif
