//===- Construct.h - The device knob, for OpenMP target constructs --------===//

#ifndef PYDEVMAP_KNOBS_DEVICE_CONSTRUCT_H
#define PYDEVMAP_KNOBS_DEVICE_CONSTRUCT_H

#include "decision/Record.h"

namespace pydevmap {

/// A size that a profile computes at each launch: the host's predicted time, in
/// hundredths of the device's.
inline constexpr char HostPercent[] = "host_percent";

void reviewConstruct(Record &R, const Sizes &Known);
/// False where a model's decision leaves it with its data.
bool applyToConstruct(const Record &R, const Kernel &K);

llvm::Error timeLaunch(const Kernel &K);

} // namespace pydevmap

#endif
