//===- Compiler.cpp - Which compiler to run, and what it is ---------------===//

#include "driver/Compiler.h"

#include "driver/Arguments.h"
#include "driver/Process.h"
#include "driver/ResponseFile.h"

#include <algorithm>

namespace pydevmap::driver {
namespace {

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
         Name == "c++" || languageOf(Name) == Language::Fortran;
}

const std::string Suffix = '-' + std::to_string(PYDEVMAP_DEFAULT_MAJOR);

struct Toolchain {
  std::string Variable, Package;
  /// Flang was called flang-new before LLVM 20.
  Words Stems;
};

Toolchain toolchainFor(Language For) {
  if (For == Language::Fortran)
    return {"PYDEVMAP_FC", "flang" + Suffix, {"flang", "flang-new"}};
  if (For == Language::Cxx)
    return {"PYDEVMAP_CXX", "clang" + Suffix, {"clang++"}};
  return {"PYDEVMAP_CC", "clang" + Suffix, {"clang"}};
}

std::string defaultCompiler(const Toolchain &Tools, const Package &Installed) {
  Words Candidates;
  for (unsigned Major : Installed.majors())
    for (const std::string &Stem : Tools.Stems)
      append(Candidates, Installed.toolNames(Stem, Major));
  for (const std::string &Stem : Tools.Stems)
    append(Candidates, {Stem, Stem + Suffix});
  for (const std::string &Name : Candidates)
    if (!findProgram(Name, linksToWrapper).empty())
      return Name;
  throw Failure("cannot find " + Tools.Stems.front() +
                "; run `apt-get install " + Tools.Package + "`, or set " +
                Tools.Variable);
}

} // namespace

Language languageOf(const std::string &Program) {
  std::string Name = baseName(Program);
  if (Name == "pydevmap-fc" || startsWith(Name, "flang") ||
      contains(Name, "gfortran"))
    return Language::Fortran;
  return contains(Name, "++") ? Language::Cxx : Language::C;
}

bool isWrapperName(const std::string &Name) {
  return Name == "pydevmap-cc" || Name == "pydevmap-fc" ||
         Name == "pydevmap-c++" || Name == "pydevmap-clang" ||
         Name == "pydevmap-clang++";
}

bool isLauncher(const std::string &Program) {
  return isCacheName(baseName(Program)) || isWrapperName(baseName(Program));
}

bool namesProgram(const std::string &Argument) {
  if (Argument.empty() || Argument[0] == '-' || Argument[0] == '@')
    return false;
  // Shared libraries are executable, and on some file systems so is all else.
  std::string Name = baseName(Argument);
  for (const char *Input :
       {".c",   ".cc",  ".cpp", ".cxx", ".C", ".cl", ".h",
        ".hpp", ".i",   ".ii",  ".s",   ".S", ".ll", ".bc",
        ".o",   ".obj", ".a",   ".so",  ".m", ".cu", ".hip"})
    if (endsWith(Name, Input))
      return false;
  if (contains(Name, ".so.") || isFortranSource(Name))
    return false;
  bool IsKnown = isLauncher(Name) || looksLikeCompiler(Name);
  bool Found = !findProgram(Argument).empty();
  if (isRegularFile(Argument))
    return Found && (IsKnown || contains(Argument, "/"));
  return Found || IsKnown;
}

Compiler findCompiler(Words Named, Language For, const Package &Installed) {
  Toolchain Tools = toolchainFor(For);
  if (Named.empty() || isLauncher(Named.back())) {
    std::string Value = environment(Tools.Variable.c_str());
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
  std::string Name =
      Word == Named.end() || IsOurs ? defaultCompiler(Tools, Installed) : *Word;
  if (Word != Named.end())
    Result.Leading.assign(Word + 1, Named.end());
  Result.Command.push_back(Name);
  append(Result.Command, Result.Leading);

  Result.Program = findProgram(Result.Command.front(), linksToWrapper);
  Result.Path = findProgram(Name, linksToWrapper);
  if (Result.Program.empty() || Result.Path.empty())
    throw Failure("cannot find the compiler '" +
                  (Result.Path.empty() ? Name : Result.Command.front()) +
                  "'; name another in " + Tools.Variable +
                  ", or run `apt-get install " + Tools.Package + "`");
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

} // namespace pydevmap::driver
