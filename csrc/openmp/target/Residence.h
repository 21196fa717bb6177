//===- Residence.h - Which of a construct's data are on the device already ===//
//
// A mistake here changes no result. Data that are wrongly taken to be present
// leave the construct as it was written, and the others are tested at each
// launch, in runtime/offload.c.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_OPENMP_TARGET_RESIDENCE_H
#define PYDEVMAP_OPENMP_TARGET_RESIDENCE_H

#include "openmp/target/Launch.h"

namespace pydevmap {

struct Residence {
  static Residence of(const Launch &Started);

  /// What shows that some of its data are on the device; empty if nothing does.
  std::string Cause;
  /// Whether that is a device pointer or shared memory, with which a launch may
  /// still be sent to the host.
  bool MayLeave = true;
  /// The launch, without the items that it does not copy.
  Launch Copying;
};

} // namespace pydevmap

#endif
