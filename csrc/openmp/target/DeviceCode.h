//===- DeviceCode.h - Whether a device compiles the code that the host does
//===//
//
// The host's IR shows nothing of an #ifdef or a variant that only a device's
// compile selects. So the compiler's driver is asked for its jobs, each side's
// job is run as a preprocessor, and their outputs are compared.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_OPENMP_TARGET_DEVICECODE_H
#define PYDEVMAP_OPENMP_TARGET_DEVICECODE_H

#include "ir/Kernel.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace pydevmap {

/// The compiler's command that a module came from.
struct CompileCommand {
  /// The compiler, with any words that select it, and then its arguments. Both
  /// are empty where the command is not known.
  std::vector<std::string> Compiler, Arguments;
};

/// Refuses the target constructs among Kernels, which have been read, unless
/// every device sees the source that the host sees. IsSource picks the module's
/// own among several inputs. Nothing runs if there is no construct.
void refuseOtherDeviceCode(llvm::MutableArrayRef<Kernel> Kernels,
                           const CompileCommand &Command,
                           llvm::function_ref<bool(llvm::StringRef)> IsSource);

} // namespace pydevmap

#endif
