//===- Kernel.h - OpenCL kernels and OpenMP regions in a module -----------===//

#ifndef PYDEVMAP_IR_KERNEL_H
#define PYDEVMAP_IR_KERNEL_H

#include "ir/Facts.h"

#include <optional>

namespace llvm {
class CallBase;
class Function;
class Module;
} // namespace llvm

namespace pydevmap {

struct Kernel {
  // Filled by findKernels.
  Kind Question = Kind::Device;
  std::string Id, Name, File;
  std::optional<unsigned> Line;
  /// The kernel, or the region's outlined body, in the user's module.
  llvm::Function *Entry = nullptr;
  /// The calls that start a region. Optimised IR may have several.
  std::vector<llvm::CallBase *> Forks;
  /// Why the region's thread count must be left alone.
  std::optional<std::string> KeepsCount;

  // Filled by KernelReader::read.
  std::string Hash;
  Facts Reading;
  /// The sizes that the code fixes.
  Sizes Known;
  /// Lives as long as the reader. Null where the kernel could not be read.
  llvm::Function *Canonical = nullptr;
  /// In Canonical, the marker of the loop whose trip count is "iterations".
  llvm::CallBase *MainLoop = nullptr;
};

/// Lists the kernels, then the regions, in source order. Changes nothing.
std::vector<Kernel> findKernels(llvm::Module &M);

} // namespace pydevmap

#endif
