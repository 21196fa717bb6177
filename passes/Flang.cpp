//===- Flang.cpp - What flang leaves undone that clang does ---------------===//

#include "Flang.h"

#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/MemoryBuffer.h"

#include <dlfcn.h>

using namespace llvm;

namespace pydevmap {

std::string flangSource() {
  // The driver starts one `flang -fc1 ... FILE` for each file.
  auto Command = MemoryBuffer::getFileAsStream("/proc/self/cmdline");
  SmallVector<StringRef> Words;
  if (Command)
    (*Command)->getBuffer().split(Words, '\0', -1, /*KeepEmpty=*/false);
  if (Words.size() < 3 || Words[1] != "-fc1")
    return FlangModule.str();
  // CMake's Ninja generator compiles a.f90 from a preprocessed a.f90-pp.f90.
  auto [Original, Extension] = Words.back().rsplit("-pp.");
  bool IsPreprocessed = Extension.starts_with_insensitive("f") &&
                        Original.ends_with_insensitive(Extension);
  return (IsPreprocessed ? Original : Words.back()).str();
}

void enableAssemblyParsers() {
  for (const Target &Each : TargetRegistry::targets()) {
    std::string Name =
        std::string("LLVMInitialize") + Each.getBackendName() + "AsmParser";
    if (void *Initialize = dlsym(RTLD_DEFAULT, Name.c_str());
        Initialize && !Each.hasMCAsmParser())
      reinterpret_cast<void (*)()>(Initialize)();
  }
}

} // namespace pydevmap
