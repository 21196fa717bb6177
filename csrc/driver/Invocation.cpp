//===- Invocation.cpp - From the wrapper's command line to the compiler's -===//

#include "driver/Invocation.h"

#include "decision/FileLimits.h"
#include "driver/Dependencies.h"
#include "driver/Linking.h"
#include "driver/Process.h"
#include "driver/RecordChannel.h"
#include "driver/ResponseFile.h"
#include "driver/Settings.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

namespace pydevmap::driver {
namespace {

constexpr const char *OtherCompilersHint =
    "; to set thread counts for any compiler, write them into the source with "
    "`pydevmap annotate --emit source`";

/// Words from a response file may be more than exec accepts.
Words fitForExec(const Words &List) {
  size_t Bytes = 0;
  for (const std::string &Word : List)
    Bytes += Word.size() + 1 + sizeof(char *);
  if (Bytes < static_cast<size_t>(sysconf(_SC_ARG_MAX)) / 2)
    return List;
  int File = memfd_create("arguments", 0);
  if (File < 0 || !writeAll(File, joinWords(List)))
    return List;
  return {"@/proc/self/fd/" + std::to_string(File)};
}

void sendCommand(const Compiler &Real, const Words &Arguments) {
  Words Fields = {std::to_string(1 + Real.Leading.size()), Real.Path};
  append(Fields, Real.Leading);
  append(Fields, Arguments);
  std::string Text;
  for (const std::string &Field : Fields)
    Text += Field + '\0';
  // Send all of the command or none, since a part would be taken for all.
  if (!writeAll(openChannel(CommandChannelName), Text))
    unsetenv(CommandChannelName);
}

} // namespace

Invocation::Invocation(const Words &Given) {
  Own.readEnvironment("PYDEVMAP_FLAGS");
  Language For = std::max(languageOf(Given.front()),
                          languageOf(realPath("/proc/self/exe")));
  Words Named;
  auto Word = Given.begin() + 1;
  // CMake puts -fdevmap flags in the launcher, before the compiler.
  for (auto Next = Word; Next != Given.end(); ++Next) {
    if (startsWith(*Next, "-fdevmap"))
      continue;
    if (!namesProgram(*Next))
      break;
    for (; Word != Next; ++Word)
      Own.read(*Word);
    Named.push_back(*Word++);
    For = std::max(For, languageOf(Named.back()));
    if (!isLauncher(Named.back()))
      break;
  }
  Rest = readArguments(Words(Word, Given.end()), Own);
  // `pydevmap tune` must overrule a build that already applies pins.
  if (!environment("PYDEVMAP_OVERRIDE").empty()) {
    Own.Decisions.clear();
    Own.readEnvironment("PYDEVMAP_OVERRIDE");
  }
  Real = findCompiler(Named, For, Installed);
  What = identify(Real);
  Obstacle = findObstacle();
  if (Own.Mode == "off")
    return;
  checkNamedFiles();
  if (Own.changesCode() && !Obstacle.empty())
    throw Failure("-fdevmap=" + Own.Mode + " needs the clang plugin, but " +
                  Obstacle + (Own.Mode == "apply" ? OtherCompilersHint : ""));
}

void Invocation::checkNamedFiles() {
  auto Require = [&](const std::string &Path, const std::string &Role,
                     const std::string &Hint, FileLimit Limit) {
    bool Readable = access(Path.c_str(), R_OK) == 0;
    std::string Cause = Readable ? "not a regular file" : std::strerror(errno);
    if (!Readable || !isRegularFile(Path))
      throw Failure("cannot read the " + Role + " '" + Path + "': " + Cause +
                    Hint);
    if (fileSize(Path) > Limit.Bytes)
      throw Failure(Path + ": " + Limit.Refusal);
    NamedFiles.push_back(Path);
  };
  for (const std::string &Model : Own.Models) {
    if (!contains(Model, "/") && isRegularFile(Installed.shippedModel(Model)))
      continue;
    std::string Hint;
    for (const std::string &Name : Installed.shippedModels())
      Hint += (Hint.empty() ? "; the shipped models are " : ", ") + Name;
    Require(Model, "model", Hint, ModelLimit);
  }
  if (!Own.Decisions.empty())
    Require(Own.Decisions, "pin file", "", PinsLimit);
}

std::string Invocation::findObstacle() const {
  std::string Major = std::to_string(What.Major);
  std::string Remedy = " (run `pydevmap add-plugin " + Real.Path + "`)";
  if (What.Family != Identity::Clang && What.Family != Identity::Flang)
    return Real.Path +
           (What.Family == Identity::Gcc ? " is GCC" : " is not clang");
  if (!isRegularFile(Installed.plugin(What.Major)))
    return Real.Path +
           (What.Family == Identity::Flang ? " is flang " : " is clang ") +
           Major +
           (Installed.supports(What.Major)
                ? ", for which no plugin was built" + Remedy
                : ", which this pydevmap does not support (upgrade pydevmap, "
                  "or "
                  "name version " +
                      std::to_string(PYDEVMAP_DEFAULT_MAJOR) +
                      " in PYDEVMAP_CC, PYDEVMAP_CXX or PYDEVMAP_FC)");
  std::string Llvm = neededLlvm(Installed.plugin(What.Major));
  if (What.Llvm != Llvm)
    return Real.Path + " does not use the plugin's shared library " + Llvm +
           (What.Llvm.empty() ? "" : Remedy);
  if (Rest.OtherDriver || endsWith(Real.Path, "clang-cl"))
    return "this is not clang's GCC-style driver";
  return "";
}

/// A digest of the inputs that change the output but that a compiler cache
/// would not hash.
std::string Invocation::stamp() const {
  std::string State = fileIdentity(realPath(Real.Path)) +
                      fileIdentity(Installed.plugin(What.Major));
  State += joinWords(Real.Command) +
           joinWords({Own.Mode, Own.Transfer, Own.WorkGroupSize, Own.Items,
                      Own.Launches}) +
           joinWords(Own.Models) + joinWords(Own.Harmless) +
           joinWords(Own.Remarks);
  for (const std::string &Name : Installed.shippedModels())
    State += fileIdentity(Installed.shippedModel(Name));
  for (const std::string &Path : NamedFiles)
    State += digest(readFile(Path).value_or(""));
  return digest(State);
}

/// Loading the plugin for nothing would add 3% to the compile of a small file.
bool Invocation::needsPlugin() const {
  // Flang cannot be told to ignore the flags where it only links.
  if (What.Family == Identity::Flang && !Rest.HasFortranSource)
    return false;
  return Rest.MayHoldKernels || Own.Explicit || What.BehindScript ||
         !Real.Leading.empty() || !environment("CCC_OVERRIDE_OPTIONS").empty();
}

Words Invocation::pluginOptions() const {
  Words Options;
  auto Option = [&](const std::string &Name, const std::string &Value) {
    if (!Value.empty())
      Options.push_back("-pydevmap-" + Name + '=' + Value);
  };
  for (const auto &[Name, Value] : Own.forPlugin())
    Option(Name, Value);
  Option("offload-arch", Rest.Gpu.find(Real, What));
  for (const std::string &Map : Rest.PrefixMaps)
    Option("prefix-map", Map);
  for (const std::string &Source : Rest.ModuleSources)
    Option("module-source", Source);
  // Printed flags may be kept, and outlive the files' checksums.
  if (!Own.PrintPlan)
    Option("settings", describeSettings(Own, NamedFiles, Rest));
  if (Real.Cached || Own.PrintPlan)
    Option("stamp", stamp());
  return Options;
}

Words Invocation::pluginFlags() const {
  if (Own.Mode == "off" || !Obstacle.empty() || Rest.LoadsPlugin ||
      !needsPlugin())
    return {};
  std::string Plugin = Installed.plugin(What.Major);
  // The library is loaded twice: first so that its options are known.
  if (What.Family == Identity::Flang) {
    Words Flags = {"-fpass-plugin=" + Plugin, "-Xflang", "-load", "-Xflang",
                   Plugin};
    for (const std::string &Option : pluginOptions())
      append(Flags, {"-mllvm", Option});
    append(Flags, Own.Remarks);
    return Flags;
  }
  Words Flags = {"--start-no-unused-arguments", "-fpass-plugin=" + Plugin,
                 "-fplugin=" + Plugin};
  for (const std::string &Option : pluginOptions())
    append(Flags, {"-Xclang", "-mllvm", "-Xclang", Option});
  // A stale pin must not break a -Werror build; `report --check` is for that.
  if (!Own.Decisions.empty())
    Flags.push_back("-Wno-error=backend-plugin");
  for (const std::string &Path : NamedFiles)
    append(Flags, {"-Xclang", "-fdepfile-entry=" + Path});
  // Makes clang track lines for refusals. Under annotate that would change the
  // object.
  if (Own.changesCode())
    Flags.push_back("-Rpass-analysis=pydevmap");
  append(Flags, Own.Remarks);
  Flags.push_back("--end-no-unused-arguments");
  return Flags;
}

Words Invocation::command() const {
  Words Forwarded = Rest.Forwarded;
  if (What.Family == Identity::Gcc)
    Forwarded.erase(std::remove_if(Forwarded.begin(), Forwarded.end(),
                                   [](const std::string &Word) {
                                     return startsWith(Word, "-Rpass") &&
                                            endsWith(Word, "=pydevmap");
                                   }),
                    Forwarded.end());
  Words Command = Real.Command;
  // Ours go first, since `--` ends the options.
  append(Command, pluginFlags());
  if (Rest.MayLink && Own.Mode != "off" && Obstacle.empty())
    append(Command, hideWrappedSummaries(Rest.ForLinker));
  if (What.Family == Identity::Clang && !Rest.OtherDriver &&
      Rest.WritesDependencies && isBehindCcacheInDependMode())
    append(Command,
           {"-Xclang", std::string("-fdepfile-entry=") + UnhashableFile});
  append(Command, fitForExec(Forwarded));
  return Command;
}

Words Invocation::plainCommand() const {
  Words Command = {Real.Path};
  append(Command, Real.Leading);
  append(Command, fitForExec(Rest.Forwarded));
  return Command;
}

/// Fields end in NUL, since a path may hold any other byte.
void Invocation::printPlan() const {
  Words Fields = {Real.Path, std::to_string(What.Major), Obstacle,
                  Obstacle.empty() ? Installed.plugin(What.Major) : ""};
  append(Fields, pluginFlags());
  for (const std::string &Field : Fields)
    writeAll(STDOUT_FILENO, {Field.c_str(), Field.size() + 1});
}

/// A ccache in front of the wrapper knows a compile only by its arguments and
/// preprocessed text, so the text gets line markers for the rest. ccache's
/// direct mode would skip even that, and miss a change of our variables.
int Invocation::preprocessForCcache() const {
  if (int Status = runAndWait(Real.Program, command()))
    return Status;
  Words Included = {"<pydevmap " + stamp() + ">", UnhashableFile};
  append(Included, NamedFiles);
  appendLineMarkers(Rest.Output, Included);
  return 0;
}

/// Under Ninja, CMake learns a source's dependencies from its preprocessed
/// text.
int Invocation::runFlangWithNamedFiles() const {
  int Status = runAndWait(Real.Program, command());
  if (!Status && Rest.OnlyPreprocesses)
    appendLineMarkers(Rest.Output, NamedFiles);
  else if (!Status)
    addToCMakeMakefile(Rest.Output, NamedFiles);
  return Status;
}

int Invocation::run() const {
  if (Own.PrintPlan) {
    printPlan();
    return 0;
  }
  // For a user's own -E, ccache execs the wrapper and so is not its parent.
  if (Rest.OnlyPreprocesses && baseName(parentProgram()) == "ccache")
    return preprocessForCcache();
  const std::string Output = Rest.Output.empty() ? "a.out" : Rest.Output;
  logOutput(Output);
  if (Rest.HasGpuSource && !Rest.IsOnlyForDevice)
    openRecordChannel();
  if (Own.Mode != "off" && Obstacle.empty() && needsPlugin())
    sendCommand(Real, fitForExec(Rest.Forwarded));
  if (What.Family == Identity::Flang && !Rest.MayLink && !NamedFiles.empty())
    return runFlangWithNamedFiles();
  if (!Rest.MayLink || Own.Mode != "apply" || Own.Decisions.empty())
    execute(Real.Program, command());
  int Status = runAndWait(Real.Program, command());
  if (!Status)
    warnOfIdlePins(Output);
  return Status;
}

} // namespace pydevmap::driver
