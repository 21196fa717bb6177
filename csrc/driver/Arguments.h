//===- Arguments.h - The -fdevmap flags among a compiler's arguments ------===//

#ifndef PYDEVMAP_DRIVER_ARGUMENTS_H
#define PYDEVMAP_DRIVER_ARGUMENTS_H

#include "driver/OffloadArch.h"

namespace pydevmap::driver {

struct Options {
  std::string Mode = "annotate";
  Words Models, Harmless;
  std::string Transfer, WorkGroupSize, Items, Launches, Decisions;
  /// -Rpass flags from PYDEVMAP_FLAGS.
  Words Remarks;
  /// Describe the compiler and the added flags instead of running anything.
  bool PrintPlan = false;
  /// Some -fdevmap flag was given.
  bool Explicit = false;

  /// Records a -fdevmap flag; false for any other argument.
  bool read(const std::string &Argument);
  void readEnvironment(const char *Variable);
  /// The plugin's options and their values, which may be empty.
  std::vector<std::pair<std::string, std::string>> forPlugin() const;
  bool changesCode() const { return Mode == "apply" || Mode == "measure"; }
};

/// What the wrapper needs to know of the arguments that are not its own.
struct Arguments {
  /// As given, less the -fdevmap flags.
  Words Forwarded;
  /// A -cc1 call or another driver mode, which would reject our flags.
  bool OtherDriver = false;
  bool LoadsPlugin = false;
  /// False only where the arguments show that there can be no kernel.
  bool MayHoldKernels = false;
  bool HasFortranSource = false;
  bool OnlyPreprocesses = false;
  bool MayLink = true;
  /// From -Wl, and -Xlinker.
  Words ForLinker;
  /// CUDA or HIP, whose kernels are compiled apart from the host's code.
  bool HasGpuSource = false;
  bool IsOnlyForDevice = false;
  bool WritesDependencies = false;
  std::string Output;
  OffloadArch Gpu;
  /// OLD=NEW, from -ffile-prefix-map and its relatives.
  Words PrefixMaps;
  /// C++ module units. Clang compiles their code from a .pcm of another name.
  Words ModuleSources;

  std::string mapPrefix(const std::string &Path) const;
};

bool isFortranSource(std::string_view Path);

Arguments readArguments(const Words &Given, Options &Own);

} // namespace pydevmap::driver

#endif
