//===- Error.h - Faults of a program, and damaged input -------------------===//

#ifndef PYDEVMAP_SIMULATOR_ERROR_H
#define PYDEVMAP_SIMULATOR_ERROR_H

#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>

namespace pydevmap::cluster {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline std::string hex(uint32_t Value) {
  char Text[11];
  std::snprintf(Text, sizeof Text, "0x%08x", Value);
  return Text;
}

} // namespace pydevmap::cluster

#endif
