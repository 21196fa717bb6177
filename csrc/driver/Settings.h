//===- Settings.h - How a file was compiled, for `report` to check later --===//

#ifndef PYDEVMAP_DRIVER_SETTINGS_H
#define PYDEVMAP_DRIVER_SETTINGS_H

#include "driver/Arguments.h"

namespace pydevmap::driver {

/// The line that the plugin stores beside its records, which
/// pydevmap/decisions/staleness.py reads: NAME=VALUE for each flag, with
/// :CRC32 after each of Files. Empty for the defaults.
std::string describeSettings(const Options &Own, const Words &Files,
                             const Arguments &Rest);

} // namespace pydevmap::driver

#endif
