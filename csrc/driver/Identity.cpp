//===- Identity.cpp - What a compiler is, mostly without running it -------===//

#include "driver/Identity.h"

#include "driver/Process.h"
#include "driver/ResponseFile.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

namespace pydevmap::driver {
namespace {

template <typename T> bool readAt(int File, uint64_t Offset, T &Value) {
  return pread(File, &Value, sizeof Value, Offset) == sizeof Value;
}

std::string readNeededLlvm(int File) {
  ElfW(Ehdr) Header;
  if (!readAt(File, 0, Header) ||
      std::memcmp(Header.e_ident, ELFMAG, SELFMAG) != 0)
    return "";
  for (unsigned I = 0; I < Header.e_shnum; ++I) {
    ElfW(Shdr) Section, Names;
    if (!readAt(File, Header.e_shoff + I * sizeof Section, Section))
      return "";
    if (Section.sh_type != SHT_DYNAMIC ||
        !readAt(File, Header.e_shoff + Section.sh_link * sizeof Names, Names))
      continue;
    ElfW(Dyn) Entry;
    for (uint64_t Offset = Section.sh_offset;
         readAt(File, Offset, Entry) && Entry.d_tag != DT_NULL;
         Offset += sizeof Entry) {
      char Library[64] = {};
      if (Entry.d_tag == DT_NEEDED &&
          pread(File, Library, sizeof Library - 1,
                Names.sh_offset + Entry.d_un.d_val) > 0 &&
          (startsWith(Library, "libLLVM.so.") ||
           startsWith(Library, "libLLVM-")))
        return Library;
    }
  }
  return "";
}

unsigned firstNumber(const std::string &Text) {
  size_t Begin = Text.find_first_of("0123456789");
  return Begin == std::string::npos ? 0 : std::atoi(&Text[Begin]);
}

std::string lineAfter(const std::string &Text, std::string_view Label) {
  size_t Begin = Text.find(Label);
  if (Begin == std::string::npos)
    return "";
  Begin += Label.size();
  return Text.substr(Begin, Text.find('\n', Begin) - Begin);
}

/// The executable that printed a clang's --version.
std::string installedClang(const std::string &Version) {
  std::string Clang = lineAfter(Version, "InstalledDir: ") + "/clang";
  std::string Numbered =
      Clang + '-' +
      std::to_string(firstNumber(lineAfter(Version, "clang version ")));
  return isRegularFile(Numbered) ? Numbered : Clang;
}

/// Scripts choose their compiler by PATH and by variables such as OMPI_CC.
std::string versionCacheFile(const Words &Question) {
  std::string Key = fileIdentity(realPath(Question.front())) +
                    joinWords(Question) + environment("PATH");
  for (char **Entry = environ; *Entry; ++Entry) {
    std::string_view Name(*Entry, std::strcspn(*Entry, "="));
    if (endsWith(Name, "CC") || endsWith(Name, "CXX") ||
        contains(Name, "CLANG") || contains(Name, "LLVM"))
      Key += *Entry;
  }
  std::string Folder = environment("XDG_CACHE_HOME");
  if (Folder.empty() && !environment("HOME").empty())
    Folder = environment("HOME") + "/.cache";
  if (Folder.empty())
    return "";
  mkdir(Folder.c_str(), 0700);
  mkdir((Folder + "/pydevmap").c_str(), 0700);
  return Folder + "/pydevmap/compiler-" + digest(Key);
}

void remember(const std::string &CacheFile, const std::string &Text) {
  std::string Draft = CacheFile + ".XXXXXX";
  int File = CacheFile.empty() ? -1 : mkstemp(Draft.data());
  if (File < 0)
    return;
  if (!writeAll(File, Text) || rename(Draft.c_str(), CacheFile.c_str()) != 0)
    unlink(Draft.c_str());
  close(File);
}

std::string versionText(const Compiler &Real) {
  Words Question = {Real.Path};
  append(Question, Real.Leading);
  Question.push_back("--version");
  std::string CacheFile = versionCacheFile(Question);
  // The entry ends with the identity of the clang behind the script, so that
  // an upgrade of that clang is noticed.
  std::optional<std::string> Known = readFile(CacheFile);
  if (Known && endsWith(*Known, fileIdentity(installedClang(*Known))))
    return *Known;
  std::string Text;
  if (runAndWait(Real.Path, Question, &Text) == 0)
    remember(CacheFile, Text + '\n' + fileIdentity(installedClang(Text)));
  return Text;
}

} // namespace

std::string neededLlvm(const std::string &Path) {
  int File = open(Path.c_str(), O_RDONLY | O_CLOEXEC);
  if (File < 0)
    return "";
  std::string Library = readNeededLlvm(File);
  close(File);
  return Library;
}

Identity identify(const Compiler &Real) {
  std::string Name = baseName(realPath(Real.Path));
  if (startsWith(Name, "clang") || startsWith(Name, "flang")) {
    std::string Llvm = neededLlvm(Real.Path);
    if (!Llvm.empty())
      return {Name[0] == 'c' ? Identity::Clang : Identity::Flang,
              firstNumber(Llvm), Llvm};
  }
  if (!contains(Name, "clang") &&
      (contains(Name, "gcc") || contains(Name, "g++")))
    return {Identity::Gcc};

  std::string Version = versionText(Real);
  if (unsigned Major = firstNumber(lineAfter(Version, "clang version ")))
    return {Identity::Clang, Major, neededLlvm(installedClang(Version)), true};
  return {contains(Version, "Free Software Foundation") ? Identity::Gcc
                                                        : Identity::Other};
}

} // namespace pydevmap::driver
