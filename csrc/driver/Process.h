//===- Process.h - Find and start other programs --------------------------===//

#ifndef PYDEVMAP_DRIVER_PROCESS_H
#define PYDEVMAP_DRIVER_PROCESS_H

#include "driver/Files.h"

#include <functional>
#include <unistd.h>

namespace pydevmap::driver {

/// The first executable of this name for which Skips is false: on PATH, unless
/// the name has a slash. Empty where there is none.
std::string
findProgram(const std::string &Name,
            const std::function<bool(const std::string &)> &Skips = nullptr);

/// Becomes Program, so that signals, terminals and exit statuses are its own.
[[noreturn]] void execute(const std::string &Program, const Words &Command);

/// Runs Program to its end and returns a shell's exit status. Where Output is
/// given, it takes Stream, and Program's other streams are /dev/null.
int runAndWait(const std::string &Program, const Words &Command,
               std::string *Output = nullptr, int Stream = STDOUT_FILENO);

/// The path of the program that started this one.
std::string parentProgram();

} // namespace pydevmap::driver

#endif
