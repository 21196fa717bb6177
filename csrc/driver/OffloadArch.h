//===- OffloadArch.h - The GPU that a command compiles for ----------------===//

#ifndef PYDEVMAP_DRIVER_OFFLOADARCH_H
#define PYDEVMAP_DRIVER_OFFLOADARCH_H

#include "driver/Identity.h"

namespace pydevmap::driver {

class OffloadArch {
public:
  /// Follows is the option whose value Word is, if any.
  void read(const std::string &Word, const std::string &Follows);

  /// The first GPU that is named, or else the one that the compiler finds in
  /// this machine. Failing that, it is "amdgcn" for AMD's triple, or empty.
  std::string find(const Compiler &Real, const Identity &What) const;

private:
  std::string Named;
  /// The last -fopenmp-targets= that has a GPU's triple.
  std::string Targets;
  /// The options that name the programs with which clang lists the GPUs.
  Words Tools;
};

} // namespace pydevmap::driver

#endif
