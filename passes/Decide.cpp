//===- Decide.cpp - Decide for each kernel, and record or apply it --------===//
//
//   opt -load-pass-plugin=pydevmap-llvm19.so -passes=pydevmap -S a.ll
//
//===----------------------------------------------------------------------===//

#include "Annotate.h"
#include "CompareSides.h"
#include "Flang.h"
#include "Options.h"
#include "Passes.h"
#include "Unseen.h"
#include "ir/Dialect.h"
#include "openmp/patch/Exports.h"
#include "openmp/patch/Guards.h"
#include "openmp/patch/Polls.h"
#include "openmp/patch/Redirect.h"
#include "openmp/regions/Captures.h"
#include "openmp/regions/ConditionalForks.h"
#include "runtime/CallRuntime.h"

#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CrashRecoveryContext.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr char PassName[] = "pydevmap";
/// Marks a module whose code was changed, so that it is changed only once.
constexpr StringLiteral PatchedName = "pydevmap.patched";

class Message : public DiagnosticInfo {
public:
  Message(DiagnosticSeverity Severity, std::string Text)
      : DiagnosticInfo(kind(), Severity), Text(std::move(Text)) {}
  void print(DiagnosticPrinter &Out) const override {
    Out << PassName << ": " << Text;
  }

private:
  static int kind() {
    static const int Kind = getNextAvailablePluginDiagnosticKind();
    return Kind;
  }
  std::string Text;
};

void remark(const Record &R) {
  const Kernel &K = kernelOf(R);
  LLVMContext &Context = K.Entry->getContext();
  if (R.Refused &&
      Context.getDiagHandlerPtr()->isMissedOptRemarkEnabled(PassName))
    Context.diagnose(
        OptimizationRemarkMissed(PassName, "Refusal", K.Forks[0])
        << K.Id +
               (K.Offloads ? " stays on the device: " : " keeps its team: ") +
               R.Refused->sentence());
  if (!Context.getDiagHandlerPtr()->isPassedOptRemarkEnabled(PassName))
    return;
  OptimizationRemark Remark =
      K.Forks.empty() ? OptimizationRemark(PassName, "Decision", K.Entry)
                      : OptimizationRemark(PassName, "Decision", K.Forks[0]);
  Context.diagnose(Remark << describe(R));
}

/// Only copies are changed while reading, so the build can outlive a crash.
bool survives(function_ref<void()> Reading) {
  CrashRecoveryContext::Enable();
  return CrashRecoveryContext().RunSafely(Reading);
}

void readAll(MutableArrayRef<Kernel> Kernels, Decider &Decides,
             std::unique_ptr<KernelReader> &Reader) {
  RememberCaptures WhileReading;
  if (survives([&] {
        for (Kernel &K : Kernels)
          Reader->read(K, Decides.partsFor(K));
      }))
    return;
  // Its scratch module may be half changed, and unsafe to destroy.
  static_cast<void>(Reader.release());
  for (Kernel &K : Kernels) {
    K.Canonical = nullptr;
    K.IsRead = false;
    K.Region = nullptr;
    K.Reading.Doubts = {
        "not analysed: pydevmap failed internally on this file"};
  }
}

void warnOfStalePins(Module &M, const Pins &Pinned, ArrayRef<Kernel> Kernels) {
  if (Pinned.all().empty())
    return;
  std::vector<std::string> Ids;
  for (const Kernel &K : Kernels)
    Ids.push_back(K.Id);
  if (!addUnseenIds(M, Pinned, Ids))
    return;
  for (std::string &Warning : Pinned.stale(M.getSourceFileName(), Ids))
    M.getContext().diagnose(Message(DS_Warning, std::move(Warning)));
  // A region and a target construct may have the same id.
  std::map<std::pair<StringRef, const Knob *>, bool> Fits;
  for (const Kernel &K : Kernels)
    for (const Knob *Kind : knobs())
      if (Pinned.find(*Kind, K.Id, K.File, K.Hash))
        Fits[{K.Id, Kind}] |= Kind->accepts(K);
  for (const auto &[Pin, IsUsed] : Fits)
    if (!IsUsed)
      M.getContext().diagnose(
          Message(DS_Warning, ("stale pin: " + Pin.first + " takes no " +
                               Pin.second->Name + " decision")
                                  .str()));
}

std::vector<Record> decideEach(MutableArrayRef<Kernel> Kernels,
                               Decider &Decides) {
  std::vector<Record> Records;
  for (Kernel &K : Kernels)
    for (const Knob *Kind : knobs()) {
      if (!Kind->accepts(K))
        continue;
      Record R = Decides.decide(K, *Kind);
      // A further knob speaks only where a model or a pin is given for it.
      if (!R.Model.empty() || Kind == &mainKnob(K))
        Records.push_back(std::move(R));
    }
  return Records;
}

PreservedAnalyses decideAll(Module &M) {
  Options Given = optionsFromCommandLine();
  // The host's compile decides for target constructs.
  if (M.getModuleFlag("openmp-device"))
    return PreservedAnalyses::all();
  // Records from the source's own compile know more than optimised IR shows.
  if (M.getNamedMetadata(PatchedName) || (hasRecords(M) && Given.areDefaults()))
    return PreservedAnalyses::all();
  Expected<Decider> Decides =
      Decider::create(Given, Triple(M.getTargetTriple()));
  if (!Decides) {
    M.getContext().diagnose(Message(DS_Error, toString(Decides.takeError())));
    return PreservedAnalyses::all();
  }
  std::vector<Kernel> Kernels = findKernels(M);
  warnOfStalePins(M, Decides->pins(), Kernels);
  bool ChangesCode = Given.Action != Mode::Annotate;
  if (Kernels.empty() && !(ChangesCode && canShareMarkers(M)))
    return PreservedAnalyses::all();

  auto Reader = std::make_unique<KernelReader>(Given.Safety);
  readAll(Kernels, *Decides, Reader);
  compareSides(M, Kernels);
  for (Kernel &K : Kernels)
    K.Language->describe(K);
  std::vector<Record> Records = decideEach(Kernels, *Decides);
  if (!ChangesCode) {
    for_each(Records, remark);
    annotate(M, Records);
    return PreservedAnalyses::all();
  }

  auto Offered = std::make_unique<Exports>(M, Given.Safety);
  if (!survives([&] { Offered->read(); }))
    std::exchange(Offered, std::make_unique<Exports>(M, Given.Safety))
        .release();
  // A kernel's main knob patches its code, and follows what the others chose.
  for (bool IsMain : {false, true})
    for (Record &R : Records) {
      Kernel &K = kernelOf(R);
      if (IsMain != (R.Kind == &mainKnob(K)))
        continue;
      if (Given.Action == Mode::Apply) {
        R.Applied = R.Kind->apply(R, K);
        if (std::optional<std::string> Warning = R.Kind->warning(R))
          M.getContext().diagnose(Message(DS_Warning, std::move(*Warning)));
      }
      if (IsMain && K.Region && !K.Offloads)
        Offered->addRegion(K, R.Applied && R.Trusts == Trust::Pin &&
                                  R.Made.Choice != R.Kind->AsWritten);
      remark(R);
    }
  for (Kernel &K : Kernels)
    if (Error Failure = Given.Action == Mode::Measure
                            ? mainKnob(K).instrument(K)
                            : Error::success()) {
      M.getContext().diagnose(Message(DS_Error, toString(std::move(Failure))));
      break;
    }
  Offered->write();
  if (!Records.empty())
    annotate(M, Records);
  forgetTrackedLocations(M);
  M.getOrInsertNamedMetadata(PatchedName)
      ->addOperand(MDNode::get(M.getContext(), {}));
  return PreservedAnalyses::none();
}

} // namespace

PreservedAnalyses DecidePass::run(Module &M, ModuleAnalysisManager &) {
  std::string Compiled = M.getSourceFileName();
  if (Compiled == FlangModule)
    enableAssemblyParsers();
  M.setSourceFileName(
      recordedName(Compiled == FlangModule ? flangSource() : Compiled));
  ConditionalForks Shown(M);
  PreservedAnalyses Preserved = decideAll(M);
  M.setSourceFileName(Compiled);
  return Shown.empty() ? Preserved : PreservedAnalyses::none();
}

PreservedAnalyses FinishPass::run(Module &M, ModuleAnalysisManager &) {
  if (!M.getNamedMetadata(PatchedName))
    return PreservedAnalyses::all();
  Options Given = optionsFromCommandLine();
  Callees Calls(M, Given.Safety);
  addPolls(M, Calls);
  addGuards(M, Calls);
  redirectToReplay(M);
  defineSharedFunctions(M);
  return PreservedAnalyses::none();
}

} // namespace pydevmap
