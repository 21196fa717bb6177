//===- Options.h - The plugin's command-line options ----------------------===//

#ifndef PYDEVMAP_PASSES_OPTIONS_H
#define PYDEVMAP_PASSES_OPTIONS_H

#include "ir/Facts.h"

namespace pydevmap {

enum class Mode { Annotate, Apply, Measure };

struct Options {
  Mode Action;
  /// Shipped names or files.
  std::vector<std::string> Models;
  std::string PinFile;
  Sizes DeviceSizes;

  static Options fromCommandLine();

  bool areDefaults() const {
    return Action == Mode::Annotate && Models.empty() && PinFile.empty() &&
           DeviceSizes.empty();
  }
};

} // namespace pydevmap

#endif
