//===- DeviceCode.cpp - Whether a device compiles the host's code ---------===//

#include "openmp/target/DeviceCode.h"
#include "ir/Dialect.h"
#include "openmp/examine/RegionFacts.h"
#include "openmp/target/Launch.h"
#include "openmp/target/Preprocessed.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/TargetParser/Triple.h"

#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;

namespace pydevmap {
namespace {

using Words = std::vector<std::string>;

/// What Command writes to one stream. Status is its exit status.
std::string outputOf(const Words &Command, int Stream, int &Status) {
  Status = -1;
  // In memory, so nothing is left behind however the compile ends.
  int File = memfd_create("pydevmap", MFD_CLOEXEC);
  if (File < 0)
    return "";
  std::string Path = "/proc/self/fd/" + std::to_string(File);
  std::optional<StringRef> Streams[] = {"", "", ""};
  Streams[Stream] = Path;
  Status = sys::ExecuteAndWait(
      Command.front(), SmallVector<StringRef>(Command.begin(), Command.end()),
      std::nullopt, Streams);
  auto Written = MemoryBuffer::getFileAsStream(Path);
  close(File);
  return Written ? (*Written)->getBuffer().str() : "";
}

/// One run of the front end, as the driver would start it.
struct Job {
  Words Command;

  StringRef input() const { return Command.back(); }
  bool isFortran() const { return Command[1] == "-fc1"; }
  bool isForDevice() const {
    return is_contained(Command, "-fopenmp-is-target-device") ||
           is_contained(Command, "-fopenmp-is-device");
  }

  StringRef valueOf(StringRef Option) const {
    auto Last = find(reverse(Command), Option);
    return Last == Command.rend() || Last == Command.rbegin()
               ? StringRef()
               : StringRef(*std::prev(Last));
  }

  /// The last word that starts with Prefix.
  StringRef flag(StringRef Prefix) const {
    for (StringRef Word : reverse(Command))
      if (Word.starts_with(Prefix))
        return Word;
    return "";
  }

  /// A path as debug information would give it.
  std::string mapped(StringRef Path) const {
    for (StringRef Map : reverse(Command))
      if (Map.consume_front("-fdebug-prefix-map=") &&
          Path.consume_front(Map.split('=').first))
        return (Map.split('=').second + Path).str();
    return sys::path::remove_leading_dotslash(Path).str();
  }

  /// Empty if it fails. It writes none of the job's files.
  std::string preprocess() const {
    Words Changed = {Command[0], Command[1], "-E", "-o", "-"};
    // __TIME__ must not differ between two runs.
    append_range(Changed, isFortran() ? Words{"-fno-reformat"}
                                      : Words{"-w", "-source-date-epoch", "0"});
    for (size_t N = 2; N < Command.size(); ++N) {
      StringRef Word = Command[N];
      if (is_contained({"-o", "-mllvm", "-dependency-file", "-dependency-dot",
                        "-header-include-file", "-serialize-diagnostic-file",
                        "-diagnostic-log-file", "-source-date-epoch",
                        "-fopenmp-host-ir-file-path"},
                       Word))
        ++N;
      else if (!is_contained({"-E", "-S", "-P"}, Word) &&
               !Word.starts_with("-emit-") &&
               !Word.starts_with("-ftime-trace") &&
               !Word.starts_with("-stats-file"))
        Changed.push_back(Word.str());
    }
    int Status;
    std::string Text = outputOf(Changed, STDOUT_FILENO, Status);
    return Status ? "" : Text;
  }
};

/// The jobs that read the command's own inputs.
std::vector<Job> jobsOf(const CompileCommand &Given) {
  Words Asked = Given.Compiler;
  Asked.push_back("-###");
  append_range(Asked, Given.Arguments);
  // A device that --offload-host-only leaves out is compiled some other time.
  // Even a dry run would replace the files of the other two options.
  constexpr char Nowhere[] = "/proc/self/nowhere";
  Asked.insert(find(Asked, "--"), {"--offload-host-device", "-MJ", Nowhere,
                                   "--serialize-diagnostics", Nowhere});
  // The jobs are listed even after an error, as when a device's libraries are
  // missing or flang does not know an option.
  int Status;
  std::string Listed = '\n' + outputOf(Asked, STDERR_FILENO, Status);

  std::vector<Job> Jobs;
  StringSet<> Outputs;
  for (StringRef Rest = Listed; Rest.contains("\n \"");) {
    Job Next;
    for (Rest = Rest.substr(Rest.find("\n \"") + 1); Rest.consume_front(" \"");
         Rest = Rest.substr(1)) {
      std::string &Word = Next.Command.emplace_back();
      for (; Rest.size() > 1 && Rest.front() != '"'; Rest = Rest.drop_front()) {
        Rest.consume_front("\\");
        Word += Rest.front();
      }
    }
    if (Next.Command.size() < 3 ||
        !is_contained({"-cc1", "-fc1"}, StringRef(Next.Command[1])))
      continue;
    if (!Outputs.contains(Next.input()))
      Jobs.push_back(Next);
    Outputs.insert(Next.valueOf("-o"));
  }
  return Jobs;
}

struct Verdict {
  Difference Found;
  std::string Remedy;
  bool Compared;
};

Verdict notCompared(const Twine &Because, StringRef Remedy = "") {
  return {{("its source could not be compared, since " + Because).str()},
          (Remedy + (Remedy.empty() ? "" : ", or ") + HostRemedy).str(),
          false};
}

std::optional<Verdict> compareFlags(const Job &Host, const Job &Device) {
  // These change what the same text means.
  for (StringRef Prefix :
       {"-fno-signed-char", "-fshort-enums", "-fpack-struct", "-fwchar-type",
        "-fwrapv", "-mlong-double", "-mms-bitfields", "-menable-no-nans",
        "-menable-no-infs", "-std=", "-fdefault-"})
    if (StringRef A = Host.flag(Prefix), B = Device.flag(Prefix); A != B)
      // On AArch64 and POWER, char differs from a GPU's with no flag at all.
      return Verdict{{("only one side has " + (B.empty() ? A : B)).str()},
                     (Twine(Prefix == "-fno-signed-char"
                                ? "add -fsigned-char"
                                : "give both sides the same flag") +
                      ", or " + HostRemedy)
                         .str(),
                     true};
  return std::nullopt;
}

std::optional<Verdict> compareJobs(const Job &Host, ArrayRef<Job> Jobs) {
  constexpr StringLiteral FromFile = "compile it from its source file";
  if (Host.valueOf("-x") == "ir")
    return notCompared("the input is IR", FromFile);
  if (Host.input() == "-" || !sys::fs::is_regular_file(Host.input()))
    return notCompared("the input cannot be read twice", FromFile);
  if (!Host.flag("-fmodule-file").empty() ||
      !Host.flag("-fprebuilt-module-path").empty() ||
      is_contained(Host.Command, "-fmodules"))
    return notCompared("it may import modules");
  std::string HostText = Host.preprocess();
  Preprocessed OnHost(HostText, Host.valueOf("-resource-dir"));
  if (!OnHost.offloads())
    return notCompared("preprocessing it showed no construct", FromFile);
  bool HasDevice = false;
  for (const Job &Device : Jobs) {
    if (!Device.isForDevice() || Device.input() != Host.input())
      continue;
    HasDevice = true;
    Triple Target(Device.valueOf("-triple"));
    std::string Text = Device.preprocess();
    if (Text.empty())
      return notCompared("preprocessing it for " + Target.str() + " failed",
                         "give the flags that compile it for the device");
    std::optional<Difference> Found = OnHost.compare(
        Preprocessed(Text, Device.valueOf("-resource-dir")),
        Target.getArch() == Triple(Host.valueOf("-triple")).getArch());
    if (Found) {
      Found->File = Host.mapped(Found->File);
      return Verdict{*Found, HostRemedy, true};
    }
    if (std::optional<Verdict> Against = compareFlags(Host, Device))
      return Against;
  }
  if (!HasDevice)
    return notCompared("the command names no device", "add --offload-arch=");
  return std::nullopt;
}

std::optional<Verdict> compareSides(const CompileCommand &Command,
                                    function_ref<bool(StringRef)> IsSource) {
  if (Command.Compiler.empty())
    return notCompared("the command that compiled it is not known",
                       "compile its source with pydevmap-cc");
  std::vector<Job> Jobs = jobsOf(Command);
  // A module need not have its input's name, as after a preprocessor or ccache.
  bool HasOneInput = all_of(
      Jobs, [&](const Job &J) { return J.input() == Jobs.front().input(); });
  bool IsFound = false;
  for (const Job &Host : Jobs)
    if (!Host.isForDevice() && (HasOneInput || IsSource(Host.input()))) {
      IsFound = true;
      if (std::optional<Verdict> Against = compareJobs(Host, Jobs))
        return Against;
    }
  if (!IsFound)
    return notCompared("the compiler listed no job for it",
                       "compile its source in a command of its own");
  return std::nullopt;
}

} // namespace

void refuseOtherDeviceCode(MutableArrayRef<Kernel> Kernels,
                           const CompileCommand &Command,
                           function_ref<bool(StringRef)> IsSource) {
  auto Constructs = make_filter_range(Kernels, [](const Kernel &K) {
    return K.Offloads && K.Region && Launch::of(*K.Entry).Fallback;
  });
  std::optional<Verdict> Against =
      Constructs.empty() ? std::nullopt : compareSides(Command, IsSource);
  if (!Against)
    return;
  for (Kernel &K : Constructs) {
    // Keep an earlier refusal: its cause is more useful than this doubt.
    if (K.Region->Refused && !Against->Compared)
      continue;
    auto Facts = std::make_shared<RegionFacts>(*K.Region);
    Refusal &Why = Facts->Refused.emplace(K.Forks.front(),
                                          "the device may run other code: " +
                                              Against->Found.What,
                                          Against->Remedy);
    if (Against->Found.Line) {
      Why.File = Against->Found.File;
      Why.Line = Against->Found.Line;
    }
    K.Region = Facts;
  }
}

} // namespace pydevmap
