//===- Options.h - The plugin's command-line options ----------------------===//

#ifndef PYDEVMAP_PASSES_OPTIONS_H
#define PYDEVMAP_PASSES_OPTIONS_H

#include "decision/Decider.h"

namespace pydevmap {

Options optionsFromCommandLine();

} // namespace pydevmap

#endif
