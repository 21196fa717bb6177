// sources: csrc/safety/DeviceVariants.cpp llvm
//
// Any bytes are searched without a fault, and device code is found however it
// is spelled, through any include, and whichever file was searched before.

#include "safety/DeviceVariants.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"

#include <fuzzer/FuzzedDataProvider.h>

#include <fstream>

using namespace pydevmap;

namespace {

struct Scratch {
  llvm::SmallString<128> Folder;

  Scratch() {
    if (llvm::sys::fs::createUniqueDirectory("pydevmap-fuzz", Folder))
      __builtin_trap();
  }
  ~Scratch() { (void)llvm::sys::fs::remove_directories(Folder); }

  std::string write(const char *Name, const std::string &Text) const {
    std::string Path = (Folder + "/" + Name).str();
    std::ofstream(Path, std::ios::binary) << Text;
    return Path;
  }
};

/// In Plain, ~ stands where a blank may, and $ ends a line.
std::string respelled(llvm::StringRef Plain, FuzzedDataProvider &Choices) {
  std::string End = Choices.PickValueInArray({"\n", "\r\n", "\r"});
  std::string Text = Choices.PickValueInArray({"", "\xef\xbb\xbf"});
  for (char C : Plain) {
    if (C == '~')
      Text += Choices.PickValueInArray(
          {" ", "\t", "/**/", " /* http://a */ ", "/* \"declare\"\n */"});
    else if (C == '$')
      Text += Choices.PickValueInArray({"", " // a", " // /*"}) + End;
    else
      Text += C;
    if (Choices.ConsumeIntegralInRange(0, 15) == 15)
      Text += Choices.PickValueInArray({"\\", "\\ "}) + End;
  }
  return Text;
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  static const Scratch Files;
  std::string Bytes(reinterpret_cast<const char *>(Data), Size);
  DeviceVariants().findIn(Files.write("any.c", Bytes));

  FuzzedDataProvider Choices(Data, Size);
  std::string Code = Choices.PickValueInArray(
      {"~#~ifdef~__NVPTX__$", "#pragma~omp~begin~declare~variant~match()$",
       "char *s = \"//\";~_Pragma(\"omp declare variant(f)\")$",
       "[[omp::directive(declare$variant(f))]]$"});
  std::string First = Files.write(
      "a.h", respelled("~#~include~\"b.h\"$int a;$" + Code, Choices));
  std::string Second =
      Files.write("b.h", respelled("~#~include~\"a.h\"$", Choices));
  std::string Clean = Files.write(
      "c.h", respelled("#include~\"c.h\"$int declare,~variant;$", Choices) +
                 "\n// __NVPTX__\n");
  DeviceVariants Variants;
  if (!Variants.findIn(First) || !Variants.findIn(Second) ||
      Variants.findIn(Clean))
    __builtin_trap();
  return 0;
}
