//===- Advice.h - Changes that would speed up a target construct ----------===//

#ifndef PYDEVMAP_KNOBS_DEVICE_ADVICE_H
#define PYDEVMAP_KNOBS_DEVICE_ADVICE_H

#include "decision/Record.h"

namespace pydevmap {

/// A record's "advice_items", the largest gain first. A gain is the profile's
/// time for a launch on the device, over its time after that one change.
llvm::json::Array adviceFor(const Record &R, const Sizes &Known);

} // namespace pydevmap

#endif
