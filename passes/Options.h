//===- Options.h - The plugin's command-line options ----------------------===//

#ifndef PYDEVMAP_PASSES_OPTIONS_H
#define PYDEVMAP_PASSES_OPTIONS_H

#include "knobs/Decider.h"

#include "llvm/ADT/StringRef.h"

namespace pydevmap {

Options optionsFromCommandLine();

/// The name that ids, records and pins know a compiled file by.
std::string recordedName(llvm::StringRef Compiled);

/// The wrapper's line about this compile, to store beside the records.
llvm::StringRef settingsLine();

} // namespace pydevmap

#endif
