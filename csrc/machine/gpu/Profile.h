//===- Profile.h - A host and a GPU, and what a kernel costs on each ------===//
//
// docs/gpu-profiles.md describes the figures and the cost model.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_MACHINE_GPU_PROFILE_H
#define PYDEVMAP_MACHINE_GPU_PROFILE_H

#include "decision/Facts.h"
#include "machine/gpu/launch_time.h"

#include "llvm/ADT/StringRef.h"

namespace pydevmap {

/// The figures of one side of a profile, in the file's units.
struct Processor {
  double Units, Warp;
  double LaunchUs, BufferUs;
  /// 0 where it works in the host's memory.
  double CopyGbs;
  double MemoryGbs, CacheGbs, CacheMib;
  /// 0 where a warp's adjoining addresses are no faster than CacheGbs.
  double CoalescedGbs;
  /// The second is 0 where it has no double precision.
  double FloatGflops, DoubleGflops;
  double StepNs, LineNs;
};

struct Profile {
  Processor Host, Device;

  /// \p GroupSize is 0 where it is not known. \p Launches share the copies.
  pydevmap_rates rates(const FeatureMap &Features, double GroupSize,
                       double Launches = 1) const;

  static bool readsFeature(llvm::StringRef Name);
};

struct NearestProfile {
  /// Empty where none is near.
  llvm::StringRef Name;
  /// Whether it describes a GPU of that very architecture.
  bool IsExact = false;
};

/// The shipped profile for an architecture such as sm_90a or gfx942:xnack+.
NearestProfile profileFor(llvm::StringRef Architecture);

} // namespace pydevmap

#endif
