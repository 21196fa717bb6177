//===- Compiler.cpp - Which compiler to run, and what it is ---------------===//

#include "driver/Compiler.h"

#include "driver/Process.h"
#include "driver/ResponseFile.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

namespace pydevmap::driver {
namespace {

bool isWrapperName(const std::string &Name) {
  return Name == "pydevmap-cc" || Name == "pydevmap-c++";
}

bool isCacheName(const std::string &Name) {
  for (const char *Cache :
       {"ccache", "sccache", "buildcache", "distcc", "icecc"})
    if (Name == Cache)
      return true;
  return false;
}

bool linksToWrapper(const std::string &Path) {
  return isWrapperName(baseName(realPath(Path)));
}

bool linksToCache(const std::string &Path) {
  return isCacheName(baseName(realPath(Path)));
}

bool looksLikeCompiler(const std::string &Name) {
  return startsWith(Name, "clang") || startsWith(Name, "gcc") ||
         contains(Name, "-gcc") || contains(Name, "g++") || Name == "cc" ||
         Name == "c++";
}

std::string defaultCompiler(bool ForCxx, const Package &Installed) {
  std::string Stem = ForCxx ? "clang++" : "clang";
  Words Candidates;
  for (unsigned Major : Installed.majors()) {
    Candidates.push_back(Stem + '-' + std::to_string(Major));
    Candidates.push_back("/usr/lib/llvm-" + std::to_string(Major) + "/bin/" +
                         Stem);
  }
  Candidates.push_back(Stem);
  Candidates.push_back(Stem + "-19");
  for (const std::string &Name : Candidates)
    if (!findProgram(Name, linksToWrapper).empty())
      return Name;
  throw Failure("cannot find " + Stem +
                "; run `apt-get install clang-19`, or " +
                (ForCxx ? "set PYDEVMAP_CXX" : "set PYDEVMAP_CC"));
}

template <typename T> bool readAt(int File, uint64_t Offset, T &Value) {
  return pread(File, &Value, sizeof Value, Offset) == sizeof Value;
}

/// The major of the libLLVM that an executable of this machine needs, or 0.
unsigned neededLlvm(int File) {
  ElfW(Ehdr) Header;
  if (!readAt(File, 0, Header) ||
      std::memcmp(Header.e_ident, ELFMAG, SELFMAG) != 0)
    return 0;
  for (unsigned I = 0; I < Header.e_shnum; ++I) {
    ElfW(Shdr) Section, Names;
    if (!readAt(File, Header.e_shoff + I * sizeof Section, Section))
      return 0;
    if (Section.sh_type != SHT_DYNAMIC ||
        !readAt(File, Header.e_shoff + Section.sh_link * sizeof Names, Names))
      continue;
    ElfW(Dyn) Entry;
    for (uint64_t Offset = Section.sh_offset;
         readAt(File, Offset, Entry) && Entry.d_tag != DT_NULL;
         Offset += sizeof Entry) {
      char Library[32] = {};
      unsigned Major;
      if (Entry.d_tag == DT_NEEDED &&
          pread(File, Library, sizeof Library - 1,
                Names.sh_offset + Entry.d_un.d_val) > 0 &&
          (std::sscanf(Library, "libLLVM.so.%4u", &Major) == 1 ||
           std::sscanf(Library, "libLLVM-%4u", &Major) == 1))
        return Major;
    }
  }
  return 0;
}

unsigned neededLlvm(const std::string &Path) {
  int File = open(Path.c_str(), O_RDONLY | O_CLOEXEC);
  if (File < 0)
    return 0;
  unsigned Major = neededLlvm(File);
  close(File);
  return Major;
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
      std::to_string(std::atoi(lineAfter(Version, "clang version ").c_str()));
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

bool isLauncher(const std::string &Program) {
  return isCacheName(baseName(Program)) || isWrapperName(baseName(Program));
}

bool namesProgram(const std::string &Argument) {
  if (Argument.empty() || Argument[0] == '-' || Argument[0] == '@')
    return false;
  // Shared libraries are executable, and on some file systems so is all else.
  std::string Name = baseName(Argument);
  for (const char *Input :
       {".c", ".cc", ".cpp", ".cxx", ".C", ".cl",  ".h", ".hpp", ".i", ".ii",
        ".s", ".S",  ".ll",  ".bc",  ".o", ".obj", ".a", ".so",  ".m", ".cu"})
    if (endsWith(Name, Input))
      return false;
  if (contains(Name, ".so."))
    return false;
  bool IsKnown = isLauncher(Name) || looksLikeCompiler(Name);
  if (isRegularFile(Argument))
    return contains(Argument, "/") ? isExecutableFile(Argument) : IsKnown;
  return IsKnown || !findProgram(Argument).empty();
}

Compiler findCompiler(Words Named, bool ForCxx, const Package &Installed) {
  const char *Variable = ForCxx ? "PYDEVMAP_CXX" : "PYDEVMAP_CC";
  if (Named.empty() || isLauncher(Named.back())) {
    std::string Value = environment(Variable);
    for (const std::string &Word :
         isExecutableFile(Value) ? Words{Value} : splitWords(Value))
      Named.push_back(Word);
  }

  Compiler Result;
  auto Word = Named.begin();
  for (; Word != Named.end() && isLauncher(*Word); ++Word)
    if (!isWrapperName(baseName(*Word)))
      Result.Command.push_back(*Word);
  Result.Cached = !Result.Command.empty();
  // A link named cc or clang may lead back here.
  bool IsOurs = Word != Named.end() &&
                findProgram(*Word, linksToWrapper).empty() &&
                !findProgram(*Word).empty();
  std::string Name = Word == Named.end() || IsOurs
                         ? defaultCompiler(ForCxx, Installed)
                         : *Word;
  if (Word != Named.end())
    Result.Leading.assign(Word + 1, Named.end());
  Result.Command.push_back(Name);
  append(Result.Command, Result.Leading);

  Result.Program = findProgram(Result.Command.front(), linksToWrapper);
  Result.Path = findProgram(Name, linksToWrapper);
  if (Result.Program.empty() || Result.Path.empty())
    throw Failure("cannot find the compiler '" +
                  (Result.Path.empty() ? Name : Result.Command.front()) +
                  "'; name another in " + Variable +
                  ", or run `apt-get install clang-19`");
  // Clang looks its own name up on PATH, where the wrapper may come first.
  if (findProgram(Name) != Result.Path)
    *std::find(Result.Command.begin(), Result.Command.end(), Name) =
        Result.Path;
  if (linksToCache(Result.Path)) {
    Result.Cached = true;
    std::string Behind = findProgram(baseName(Name), [](const auto &Path) {
      return linksToWrapper(Path) || linksToCache(Path);
    });
    if (!Behind.empty())
      Result.Path = Behind;
  }
  return Result;
}

Identity identify(const Compiler &Real) {
  std::string Name = baseName(realPath(Real.Path));
  if (startsWith(Name, "clang"))
    if (unsigned Major = neededLlvm(Real.Path))
      return {Identity::Clang, Major, true};
  if (!contains(Name, "clang") &&
      (contains(Name, "gcc") || contains(Name, "g++")))
    return {Identity::Gcc};

  std::string Version = versionText(Real);
  if (unsigned Major = std::atoi(lineAfter(Version, "clang version ").c_str()))
    return {Identity::Clang, Major,
            neededLlvm(installedClang(Version)) == Major, true};
  return {contains(Version, "Free Software Foundation") ? Identity::Gcc
                                                        : Identity::Other};
}

} // namespace pydevmap::driver
