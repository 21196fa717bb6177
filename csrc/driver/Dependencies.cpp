//===- Dependencies.cpp - Tell build tools and caches of our input files --===//

#include "driver/Dependencies.h"
#include "driver/Process.h"

#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace pydevmap::driver {
namespace {

std::string escapedForMake(const std::string &Path) {
  std::string Escaped;
  for (char Letter : Path) {
    if (contains(" #:", {&Letter, 1}))
      Escaped += '\\';
    Escaped.append(Letter == '$' ? 2 : 1, Letter);
  }
  return Escaped;
}

} // namespace

bool isBehindCcacheInDependMode() {
  std::string Parent = parentProgram(), Setting;
  return baseName(Parent) == "ccache" &&
         !runAndWait(Parent, {"ccache", "-k", "depend_mode"}, &Setting) &&
         startsWith(Setting, "true");
}

void appendLineMarkers(const std::string &Output, const Words &Files) {
  std::string Markers;
  for (const std::string &File : Files)
    Markers += "# 1 \"" + File + "\"\n";
  int Text = Output.empty() || Output == "-"
                 ? STDOUT_FILENO
                 : open(Output.c_str(), O_WRONLY | O_APPEND);
  if (!writeAll(Text, Markers))
    throw Failure("cannot write '" + Output + "': " + std::strerror(errno));
}

void addToCMakeMakefile(const std::string &Object, const Words &Files) {
  size_t Target = Object.rfind("CMakeFiles/"),
         End = Object.find(".dir/", Target);
  if (Target == std::string::npos || End == std::string::npos)
    return;
  std::string Folder = Object.substr(0, End) + ".dir/",
              Rules = readFile(Folder + "build.make").value_or("");
  // Make runs in the top folder, and so has a longer name for the object.
  size_t NameEnd = Rules.find(escapedForMake(Object) + ':');
  if (NameEnd == std::string::npos)
    return;
  size_t NameStart = Rules.rfind('\n', NameEnd) + 1;
  std::string Name =
      Rules.substr(NameStart, NameEnd - NameStart) + escapedForMake(Object);
  std::string Makefile = Folder + "flags.make", Added;
  // The rule without a recipe lets the build go on once a file is deleted.
  for (const std::string &File : Files)
    Added += Name + ": " + escapedForMake(realPath(File)) + '\n' +
             escapedForMake(realPath(File)) + ":\n";
  int File = open(Makefile.c_str(), O_RDWR | O_APPEND);
  struct stat Before;
  if (File < 0 || flock(File, LOCK_EX) || fstat(File, &Before) ||
      contains(readAll(File), Added))
    return;
  writeAll(File, Added);
  const timespec Dates[] = {Before.st_atim, Before.st_mtim};
  futimens(File, Dates);
}

void logOutput(const std::string &Output) {
  std::string Log = environment("PYDEVMAP_OUTPUT_LOG");
  if (Log.empty())
    return;
  std::string Folder = startsWith(Output, "/") ? "" : realPath(".") + '/';
  writeAll(open(Log.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC),
           Folder + Output + '\0');
}

} // namespace pydevmap::driver
