//===- SameOnHost.h - Show that a target construct may run on the host ----===//
//
// The device works on copies, which are made at the launch and copied back at
// its end. Working on the originals gives the same result provided that
//   - all that the construct touches is mapped by it, and not yet present;
//   - all that it writes is copied back;
//   - the device runs the same code, and that cannot tell where it is;
//   - the numbers of teams and of threads do not matter.
// Presence is tested at each launch, in runtime/offload.c. The two sides'
// source is compared in dialects/target/DeviceCode.cpp.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_OPENMP_TARGET_SAMEONHOST_H
#define PYDEVMAP_OPENMP_TARGET_SAMEONHOST_H

#include "ir/Dialect.h"

namespace pydevmap {

/// Gives each construct RegionFacts, whose Refused is why it must stay on the
/// device.
std::unique_ptr<Examiner> constructExaminer(const llvm::Module &M,
                                            const Dialect &Language,
                                            const SafetyOptions &Options);

} // namespace pydevmap

#endif
