//===- Options.cpp - The plugin's command-line options --------------------===//

#include "Options.h"

#include "llvm/Support/CommandLine.h"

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
static cl::opt<std::string>
    StampOption("pydevmap-stamp", cl::cat(Category),
                cl::desc("Ignored; lets ccache see that a model has changed"));

Options optionsFromCommandLine() {
  Options Given{ModeOption, ModelOption, PinOption, {}};
  if (TransferOption.getNumOccurrences())
    Given.Known["transfer"] = TransferOption;
  if (WgsizeOption.getNumOccurrences())
    Given.Known["wgsize"] = WgsizeOption;
  return Given;
}

} // namespace pydevmap
