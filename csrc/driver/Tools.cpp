//===- Tools.cpp - The programs that CMake looks for beside a compiler ----===//

#include "driver/Tools.h"

#include "driver/Invocation.h"
#include "driver/Process.h"

#include <algorithm>

namespace pydevmap::driver {
namespace {

constexpr std::string_view Prefix = "pydevmap-";

[[noreturn]] void become(const std::string &Tool, const Words &Candidates,
                         Words Given) {
  for (const std::string &Name : Candidates) {
    Given.front() = findProgram(Name);
    if (!Given.front().empty())
      execute(Given.front(), Given);
  }
  throw Failure("cannot find the real compiler's " + Tool + "; install it");
}

Words beside(const std::string &Tool, const Compiler &Real) {
  Words Candidates = {parentFolder(realPath(Real.Path)) + '/' + Tool};
  append(Candidates, Package::locate().toolNames(Tool, identify(Real).Major));
  return Candidates;
}

/// The compilers of both languages, where they can be found.
std::vector<Compiler> realCompilers(const Package &Installed) {
  std::vector<Compiler> Found;
  for (Language For : {Language::C, Language::Cxx})
    try {
      Found.push_back(findCompiler({}, For, Installed));
    } catch (const Failure &) {
    }
  return Found;
}

/// Nothing says which clang wrote the bitcode, so the newest tool reads it.
Words newestLlvmTool(const std::string &Tool) {
  Package Installed = Package::locate();
  std::vector<std::pair<unsigned, Words>> ByMajor;
  for (const Compiler &Real : realCompilers(Installed))
    ByMajor.emplace_back(identify(Real).Major, beside(Tool, Real));
  for (unsigned Major : Installed.majors())
    ByMajor.emplace_back(Major, Installed.toolNames(Tool, Major));
  std::sort(ByMajor.begin(), ByMajor.end(),
            [](const auto &A, const auto &B) { return A.first > B.first; });
  Words Candidates;
  for (const auto &Entry : ByMajor)
    append(Candidates, Entry.second);
  append(Candidates, {Tool, Tool.substr(Tool.find('-') + 1)});
  return Candidates;
}

/// The archiver of x86_64-linux-gnu-g++-12 is x86_64-linux-gnu-gcc-ar-12.
Words gccTool(const std::string &Tool) {
  Words Candidates;
  for (const Compiler &Real : realCompilers(Package::locate()))
    for (const char *Driver : {"gcc", "g++"}) {
      std::string Path = realPath(Real.Path);
      if (contains(baseName(Path), Driver))
        Candidates.push_back(Path.replace(Path.rfind(Driver), 3, Tool));
    }
  Candidates.push_back(Tool);
  return Candidates;
}

/// The scanner parses the command after `--` itself, as if it were clang's.
[[noreturn]] void scan(const std::string &Tool, Words Given) {
  auto Command = std::find(Given.begin(), Given.end(), "--");
  if (Given.end() - Command < 2 || !isWrapperName(baseName(*++Command)))
    become(Tool, newestLlvmTool(Tool), Given);
  Invocation Compile(Words(Command, Given.end()));
  Given.erase(Command, Given.end());
  append(Given, Compile.plainCommand());
  Words Candidates = beside(Tool, Compile.compiler());
  Candidates.push_back(Tool);
  become(Tool, Candidates, Given);
}

} // namespace

void becomeToolIfNamed(Words Given) {
  std::string Name = baseName(Given.front());
  if (!startsWith(Name, Prefix))
    return;
  std::string Tool = Name.substr(Prefix.size());
  if (Tool == "clang-scan-deps")
    scan(Tool, Given);
  if (startsWith(Tool, "llvm-"))
    become(Tool, newestLlvmTool(Tool), Given);
  if (startsWith(Tool, "gcc-"))
    become(Tool, gccTool(Tool), Given);
}

} // namespace pydevmap::driver
