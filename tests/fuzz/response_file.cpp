// sources: csrc/driver/ResponseFile.cpp csrc/driver/Files.cpp llvm
//
// The wrapper must split a response file as clang does, and write words back
// so that clang reads the same ones.

#include "driver/ResponseFile.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/StringSaver.h"

using namespace pydevmap::driver;

static Words splitAsClang(const std::string &Text) {
  llvm::BumpPtrAllocator Memory;
  llvm::StringSaver Saver(Memory);
  llvm::SmallVector<const char *> List;
  llvm::cl::TokenizeGNUCommandLine(Text, Saver, List);
  return Words(List.begin(), List.end());
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  std::string Text(reinterpret_cast<const char *>(Data), Size);
  Words List = splitWords(Text);
  if (splitWords(joinWords(List)) != List)
    __builtin_trap();
  // The wrapper leaves files with NUL bytes to the compiler.
  if (Text.find('\0') == std::string::npos &&
      (splitAsClang(Text) != List || splitAsClang(joinWords(List)) != List))
    __builtin_trap();
  return 0;
}
