//===- Invocation.h - From the wrapper's command line to the compiler's ---===//

#ifndef PYDEVMAP_DRIVER_INVOCATION_H
#define PYDEVMAP_DRIVER_INVOCATION_H

#include "driver/Arguments.h"
#include "driver/Identity.h"

namespace pydevmap::driver {

class Invocation {
public:
  /// Given starts with the name that the wrapper was called by.
  explicit Invocation(const Words &Given);

  /// Returns only where the wrapper outlives the compiler.
  int run() const;

  const Compiler &compiler() const { return Real; }
  /// The same compile without the wrapper, its flags or any cache.
  Words plainCommand() const;

private:
  void checkNamedFiles();
  std::string findObstacle() const;
  bool needsPlugin() const;
  std::string stamp() const;
  Words pluginOptions() const;
  Words pluginFlags() const;
  Words command() const;
  void printPlan() const;
  int preprocessForCcache() const;
  int runFlangWithNamedFiles() const;

  Package Installed = Package::locate();
  Options Own;
  Arguments Rest;
  Compiler Real;
  Identity What;
  /// The model and pin files that the user gave.
  Words NamedFiles;
  /// Why the plugin cannot be loaded; empty where it can.
  std::string Obstacle;
};

} // namespace pydevmap::driver

#endif
