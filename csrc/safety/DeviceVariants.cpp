//===- DeviceVariants.cpp - Source that gives the device other code -------===//

#include "safety/DeviceVariants.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringSet.h"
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

static bool consumeLineEnd(StringRef &Text) {
  return Text.consume_front("\r\n") || Text.consume_front("\n") ||
         Text.consume_front("\r");
}

/// Joins continued lines and ends each with \n. Starts gets the place in the
/// result of each line of the file.
static std::string spliced(StringRef Text, std::vector<size_t> &Starts) {
  std::string Result;
  Starts = {0};
  while (!Text.empty()) {
    bool IsContinued = Text.front() == '\\';
    StringRef Rest = IsContinued ? Text.drop_front().ltrim(" \t") : Text;
    if (consumeLineEnd(Rest)) {
      Result.append(!IsContinued, '\n');
      Starts.push_back(Result.size());
      Text = Rest;
    } else {
      Result += Text.front();
      Text = Text.drop_front();
    }
  }
  return Result;
}

static StringRef pastBlanks(StringRef Text) {
  while ((Text = Text.ltrim()).starts_with("/*") || Text.starts_with("//"))
    Text = Text.drop_front(2).split(Text[1] == '*' ? "*/" : "\n").second;
  return Text;
}

static StringRef wordAt(StringRef Text) {
  for (const char *Word : Words)
    if (Text.front() == *Word && Text.starts_with(Word))
      return Word;
  if (Text.consume_front("declare") &&
      pastBlanks(Text.ltrim('_')).starts_with("variant"))
    return "declare variant";
  return "";
}

DeviceVariants::Contents DeviceVariants::search(StringRef File) {
  Contents Found;
  auto Buffer = MemoryBuffer::getFile(File);
  if (!Buffer)
    return Found;
  std::vector<size_t> Starts;
  std::string Text = spliced((*Buffer)->getBuffer(), Starts);
  for (StringRef Rest = Text; !Rest.empty(); Rest = Rest.drop_front()) {
    // A miss would move code that must stay, so only what is surely a comment
    // is skipped: this may be inside a string or another comment.
    StringRef Line = Rest.substr(0, Rest.find('\n'));
    auto [Code, Comment] = Line.split("//");
    size_t Length = Code.contains('"') || Comment.contains("*/") ? Line.size()
                                                                 : Code.size();
    for (size_t At = 0; At < Length; ++At) {
      StringRef Here = Rest.drop_front(At);
      if (StringRef Word = wordAt(Here); !Word.empty()) {
        size_t Place = Text.size() - Here.size();
        unsigned Number = upper_bound(Starts, Place) - Starts.begin();
        Found.First = Mention{Word.str(), File.str(), Number};
        return Found;
      }
      if (!Here.consume_front("#") ||
          !(Here = pastBlanks(Here)).consume_front("include") ||
          !(Here = pastBlanks(Here.ltrim("_next"))).consume_front("\""))
        continue;
      SmallString<256> Header = sys::path::parent_path(File);
      sys::path::append(Header, Here.split('"').first);
      Found.Headers.emplace_back(Header);
    }
    if ((Rest = Rest.drop_front(Line.size())).empty())
      break;
  }
  return Found;
}

std::optional<DeviceVariants::Mention> DeviceVariants::findIn(StringRef File) {
  StringSet<> Seen;
  std::vector<std::string> Waiting = {File.str()};
  while (!Waiting.empty()) {
    std::string Next = std::move(Waiting.back());
    Waiting.pop_back();
    SmallString<256> Path;
    if (!Seen.insert(Next).second || sys::fs::real_path(Next, Path) ||
        (Path != Next && !Seen.insert(Path).second) ||
        !sys::fs::is_regular_file(Path))
      continue;
    auto [Known, IsNew] = Searched.try_emplace(Path);
    Contents &Found = Known->second;
    if (IsNew)
      Found = search(Next);
    if (Found.First)
      return Found.First;
    Waiting.insert(Waiting.end(), Found.Headers.rbegin(), Found.Headers.rend());
  }
  return std::nullopt;
}

} // namespace pydevmap
