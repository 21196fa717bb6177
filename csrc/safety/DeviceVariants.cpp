//===- DeviceVariants.cpp - Source that gives the device other code -------===//

#include "safety/DeviceVariants.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace pydevmap {

static constexpr const char *Words[] = {
    "metadirective",         "device_type", "__NVPTX__",
    "__CUDA_ARCH__",         "__AMDGCN__",  "__AMDGPU__",
    "__OPENMP_NVPTX__",      "__SPIRV__",   "__OPENMP_AMDGCN__",
    "__HIP_DEVICE_COMPILE__"};

static std::optional<std::string> wordIn(StringRef Line) {
  for (const char *Word : Words)
    if (Line.contains(Word))
      return Word;
  if (Line.split("declare").second.ltrim().starts_with("variant"))
    return "declare variant";
  return std::nullopt;
}

std::optional<DeviceVariants::Mention> DeviceVariants::findIn(StringRef File) {
  SmallString<256> Path;
  if (sys::fs::real_path(File, Path) || !sys::fs::is_regular_file(Path))
    return std::nullopt;
  if (auto [Known, IsNew] = Searched.try_emplace(Path); !IsNew)
    return Known->second;
  auto Text = MemoryBuffer::getFile(Path);
  if (!Text)
    return std::nullopt;
  unsigned Number = 0;
  for (StringRef Line : split((*Text)->getBuffer(), '\n')) {
    ++Number;
    Line = Line.split("//").first.trim();
    if (std::optional<std::string> Word = wordIn(Line))
      return Searched[Path] = Mention{*Word, File.str(), Number};
    if (!Line.consume_front("#") || !Line.ltrim().starts_with("include") ||
        !Line.contains('"'))
      continue;
    SmallString<256> Header = sys::path::parent_path(File);
    sys::path::append(Header, Line.split('"').second.split('"').first);
    if (std::optional<Mention> Inside = findIn(Header))
      return Searched[Path] = Inside;
  }
  return std::nullopt;
}

} // namespace pydevmap
