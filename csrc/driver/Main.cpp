//===- Main.cpp - pydevmap-cc and pydevmap-c++ ----------------------------===//
//
//   pydevmap-cc [clang arguments] [-fdevmap flags]
//   pydevmap-cc [ccache] COMPILER [its arguments] [-fdevmap flags]
//
// Adds the plugin's flags to the command line and becomes the real compiler.
//
//===----------------------------------------------------------------------===//

#include "driver/Invocation.h"
#include "driver/Tools.h"

#include <cstdio>
#include <cstdlib>

using namespace pydevmap::driver;

/// A script named as the real compiler may call the wrapper again, for ever.
static void limitRecursion() {
  constexpr const char *Variable = "PYDEVMAP_WRAPPER_DEPTH";
  int Depth = std::atoi(environment(Variable).c_str());
  if (Depth >= 4)
    throw Failure("the real compiler keeps calling the wrapper; name a real "
                  "one in PYDEVMAP_CC and PYDEVMAP_CXX");
  setenv(Variable, std::to_string(Depth + 1).c_str(), 1);
}

int main(int Count, char **Given) {
  if (Count < 1)
    return 1;
  try {
    limitRecursion();
    becomeToolIfNamed(Words(Given, Given + Count));
    return Invocation(Words(Given, Given + Count)).run();
  } catch (const std::exception &Problem) {
    std::fprintf(stderr, "%s: error: %s\n", baseName(Given[0]).c_str(),
                 Problem.what());
    return 1;
  }
}
