//===- Kernel.h - One kernel of a module, in any dialect ------------------===//

#ifndef PYDEVMAP_IR_KERNEL_H
#define PYDEVMAP_IR_KERNEL_H

#include "decision/Description.h"

#include "llvm/ADT/StringRef.h"

#include <memory>
#include <optional>

namespace llvm {
class Argument;
class CallBase;
class Function;
class Module;
} // namespace llvm

namespace pydevmap {

class Dialect;
struct RegionFacts;

/// OpenCL's address spaces. A region's data is Global, or Private on a stack.
enum class Space { Private, Global, Constant, Local };
inline constexpr const char *SpaceNames[] = {"private", "global", "constant",
                                             "local"};

struct Kernel : Description {
  /// Owner is the source function that holds it.
  Kernel(const Dialect &Language, llvm::Function &Entry,
         const llvm::Function &Owner, unsigned Ordinal);
  void locate(llvm::StringRef InFile, unsigned AtLine);
  /// At is a DILocation or a DISubprogram, and null without debug information.
  template <typename DebugNode> void locate(const DebugNode *At) {
    if (At)
      locate(At->getFilename(), At->getLine());
  }

  // Filled by its dialect's findKernels.
  const Dialect *Language;
  /// The kernel, or the region's outlined body, in the user's module.
  llvm::Function *Entry = nullptr;
  /// The calls that start a region. Optimised IR may have several.
  std::vector<llvm::CallBase *> Forks;
  /// The calls that pass a region's num_threads and proc_bind clauses on.
  std::vector<llvm::CallBase *> Clauses;

  // Filled by KernelReader::read.
  /// Lives as long as the reader. Null where the kernel could not be read.
  llvm::Function *Canonical = nullptr;
  /// Which worksharing loop's trip count is "iterations".
  unsigned MainLoop = 0;
  /// Null unless it is a region. Refers to IR that lives as long as the reader.
  std::shared_ptr<const RegionFacts> Region;
};

/// A function's or variable's name without parameters or ABI tags.
std::string sourceName(llvm::StringRef Symbol);

} // namespace pydevmap

#endif
