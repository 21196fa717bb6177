// sources: csrc/openmp/target/Preprocessed.cpp llvm
//
// Any bytes are compared without a fault, and a text never differs from itself.

#include "openmp/target/Preprocessed.h"

#include <cstdint>

using namespace pydevmap;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  auto [First, Second] =
      llvm::StringRef(reinterpret_cast<const char *>(Data), Size).split('\0');
  Preprocessed Host(First, "/own"), Device(Second, "/own");
  Host.compare(Device, /*SameProcessor=*/false);
  // Only a directive can then stand in the way.
  if (Host.compare(Preprocessed(First, "/own"), /*SameProcessor=*/true) &&
      !First.contains_insensitive("variant") &&
      !First.contains_insensitive("metadirective") &&
      !First.contains_insensitive("device_type"))
    __builtin_trap();
  return 0;
}
