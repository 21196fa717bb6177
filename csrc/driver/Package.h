//===- Package.h - The installed Python package, with plugins and models --===//

#ifndef PYDEVMAP_DRIVER_PACKAGE_H
#define PYDEVMAP_DRIVER_PACKAGE_H

#include "driver/Files.h"

namespace pydevmap::driver {

class Package {
public:
  /// Looks around the running executable, wherever pip may have put the two.
  static Package locate();

  /// The LLVM majors that have a plugin, the Python extension's and then the
  /// newest first.
  std::vector<unsigned> majors() const;
  /// Whether a plugin can be built for it.
  bool supports(unsigned Major) const;
  /// Where to look for a program of that LLVM.
  Words toolNames(const std::string &Tool, unsigned Major) const;
  std::string plugin(unsigned Major) const;

  Words shippedModels() const;
  std::string shippedModel(const std::string &Name) const;

private:
  std::string majorsFile() const {
    return Folder + "/toolchain/llvm-majors.txt";
  }

  std::string Folder;
};

} // namespace pydevmap::driver

#endif
