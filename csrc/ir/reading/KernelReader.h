//===- KernelReader.h - From a kernel in a module to its facts ------------===//
//
// The one reading of the IR, for both the plugin and the Python extension.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_IR_READING_KERNELREADER_H
#define PYDEVMAP_IR_READING_KERNELREADER_H

#include "decision/Refusal.h"
#include "ir/Kernel.h"

#include <memory>

namespace pydevmap {

class Examiner;
class Flattener;

/// The parts of a reading that cost enough to be left out when no model asks.
struct OptionalParts {
  bool Tokens = true;
  bool Mca = true;
  bool Features = true;
};

/// Serves the kernels of one module.
class KernelReader {
public:
  explicit KernelReader(SafetyOptions Safety = {});
  ~KernelReader();

  /// Fills in K's reading, from a copy. A kernel that cannot be read is left
  /// with no Canonical, and with the reason as a doubt.
  void read(Kernel &K, OptionalParts Wanted);

private:
  void readCanonical(Kernel &K, OptionalParts Wanted);

  const SafetyOptions Safety;
  std::map<const Dialect *, std::unique_ptr<Flattener>> Copiers;
  std::map<const Dialect *, std::unique_ptr<Examiner>> Examiners;
};

} // namespace pydevmap

#endif
