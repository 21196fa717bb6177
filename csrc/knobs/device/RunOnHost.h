//===- RunOnHost.h - Put a choice of sides before a construct's launch ----===//

#ifndef PYDEVMAP_KNOBS_DEVICE_RUNONHOST_H
#define PYDEVMAP_KNOBS_DEVICE_RUNONHOST_H

#include "ir/Kernel.h"
#include "openmp/target/Launch.h"

#include "llvm/IR/IRBuilder.h"

namespace pydevmap {

/// Emits a condition at B, and may compute values of the construct before Host.
using HostChooser = llvm::function_ref<llvm::Value *(llvm::IRBuilder<> &B,
                                                     llvm::CallBase &Host)>;

/// Runs the construct on the host where that is safe at this launch and Choose
/// says so. Choose's code runs only where it is safe. Returns the host's call.
llvm::CallBase &offerHost(const Kernel &K, const Launch &Started,
                          HostChooser Choose);

/// The bytes that this launch copies in and out.
llvm::Value *emitTransfer(llvm::IRBuilder<> &B, const Launch &Started);

} // namespace pydevmap

#endif
