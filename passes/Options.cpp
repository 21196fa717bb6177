//===- Options.cpp - The plugin's command-line options --------------------===//

#include "Options.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace pydevmap {

static cl::OptionCategory Category("pydevmap options");

static cl::opt<Mode> ModeOption(
    "pydevmap-mode", cl::desc("What to do with decisions"), cl::cat(Category),
    cl::values(clEnumValN(Mode::Annotate, "annotate", "record them"),
               clEnumValN(Mode::Apply, "apply", "also set thread counts"),
               clEnumValN(Mode::Measure, "measure", "also time regions")));
static cl::list<std::string>
    ModelOption("pydevmap-model", cl::cat(Category),
                cl::desc("A shipped model's name or a file, once per kind"));
static cl::opt<std::string> PinOption("pydevmap-decisions", cl::cat(Category),
                                      cl::desc("A file of pinned decisions"));
static cl::opt<uint64_t>
    TransferOption("pydevmap-transfer", cl::cat(Category),
                   cl::desc("A kernel's payload in bytes"));
static cl::opt<uint64_t> WgsizeOption("pydevmap-wgsize", cl::cat(Category),
                                      cl::desc("A kernel's work-group size"));
static cl::opt<uint64_t> ItemsOption("pydevmap-items", cl::cat(Category),
                                     cl::desc("The work-items of one launch"));
static cl::opt<uint64_t>
    LaunchesOption("pydevmap-launches", cl::cat(Category),
                   cl::desc("The launches that share one copy of the payload"));
static cl::opt<std::string>
    OffloadArchOption("pydevmap-offload-arch", cl::cat(Category),
                      cl::desc("The GPU that the program is built for"));
static cl::list<std::string>
    HarmlessOption("pydevmap-harmless", cl::cat(Category), cl::CommaSeparated,
                   cl::desc("Callees that do not depend on the team"));
static cl::list<std::string>
    SkipOption("pydevmap-skip-check", cl::cat(Category), cl::CommaSeparated,
               cl::Hidden,
               cl::desc("For testing the tests: a safety check to switch off"));
static cl::opt<std::string>
    StampOption("pydevmap-stamp", cl::cat(Category),
                cl::desc("Ignored; lets ccache see that a model has changed"));
static cl::opt<std::string>
    SettingsOption("pydevmap-settings", cl::cat(Category),
                   cl::desc("A line to store beside the records"));
static cl::list<std::string>
    PrefixMapOption("pydevmap-prefix-map", cl::cat(Category),
                    cl::desc("OLD=NEW, as in -ffile-prefix-map"));
static cl::list<std::string>
    ModuleOption("pydevmap-module-source", cl::cat(Category),
                 cl::desc("A C++ module unit among the compiler's inputs"));

StringRef settingsLine() { return SettingsOption; }

std::string recordedName(StringRef Compiled) {
  // Clang compiles a module unit from a file such as /tmp/STEM-1a2b3c.pcm.
  StringRef Name = Compiled;
  for (StringRef Source : ModuleOption)
    if (Compiled.ends_with(".pcm") &&
        (ModuleOption.size() == 1 ||
         sys::path::stem(Compiled).rsplit('-').first ==
             sys::path::stem(Source)))
      Name = Source;
  for (StringRef Map : reverse(PrefixMapOption))
    if (Name.consume_front(Map.split('=').first))
      return (Map.split('=').second + Name).str();
  return Name.str();
}

Options optionsFromCommandLine() {
  Options Given{
      ModeOption, ModelOption, PinOption, {}, {HarmlessOption, SkipOption}};
  Given.OffloadArch = OffloadArchOption;
  for (const cl::opt<uint64_t> *Size :
       {&TransferOption, &WgsizeOption, &ItemsOption, &LaunchesOption})
    if (Size->getNumOccurrences())
      Given.Known[Size->ArgStr.split('-').second.str()] = *Size;
  return Given;
}

} // namespace pydevmap
