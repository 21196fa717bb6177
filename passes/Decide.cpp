//===- Decide.cpp - Decide for each kernel, and record or apply it --------===//
//
//   opt -load-pass-plugin=pydevmap-llvm19.so -passes=pydevmap -S a.ll
//
//===----------------------------------------------------------------------===//

#include "Adviser.h"
#include "Annotate.h"
#include "Apply.h"
#include "Measure.h"
#include "Passes.h"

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

void remark(const Decision &D) {
  const Kernel &K = *D.About;
  LLVMContext &Context = K.Entry->getContext();
  if (!Context.getDiagHandlerPtr()->isPassedOptRemarkEnabled(PassName))
    return;
  OptimizationRemark Remark =
      K.Forks.empty() ? OptimizationRemark(PassName, "Decision", K.Entry)
                      : OptimizationRemark(PassName, "Decision", K.Forks[0]);
  Context.diagnose(Remark << describe(D));
}

/// Only copies are changed while reading, so the build can outlive a crash.
void readAll(const Module &M, MutableArrayRef<Kernel> Kernels, Adviser &Advice,
             std::unique_ptr<KernelReader> &Reader) {
  CrashRecoveryContext::Enable();
  bool Survived = CrashRecoveryContext().RunSafely([&] {
    for (Kernel &K : Kernels)
      Reader->read(K, Advice.extrasFor(K.Question));
  });
  if (Survived)
    return;
  // Its scratch module may be half changed, and unsafe to destroy.
  static_cast<void>(Reader.release());
  Reader = std::make_unique<KernelReader>(M);
  for (Kernel &K : Kernels) {
    K.Canonical = nullptr;
    K.MainLoop = nullptr;
    K.KeepsCount = "not analysed: pydevmap failed internally on this file";
    K.Reading.Doubts = {*K.KeepsCount};
  }
}

void warnOfStalePins(Module &M, const Pins &Pinned, ArrayRef<Kernel> Kernels) {
  std::vector<std::string> Ids;
  for (const Kernel &K : Kernels)
    Ids.push_back(K.Id);
  for (std::string &Warning : Pinned.stale(M.getSourceFileName(), Ids))
    M.getContext().diagnose(Message(DS_Warning, std::move(Warning)));
}

} // namespace

PreservedAnalyses DecidePass::run(Module &M, ModuleAnalysisManager &) {
  Options Given = Options::fromCommandLine();
  // Records from the source's own compile know more than optimised IR shows.
  if (M.getNamedMetadata(PatchedName) || (hasRecords(M) && Given.areDefaults()))
    return PreservedAnalyses::all();
  Expected<Adviser> Advice =
      Adviser::create(Given, Triple(M.getTargetTriple()));
  if (!Advice) {
    M.getContext().diagnose(Message(DS_Error, toString(Advice.takeError())));
    return PreservedAnalyses::all();
  }
  std::vector<Kernel> Kernels = findKernels(M);
  warnOfStalePins(M, Advice->pins(), Kernels);
  if (Kernels.empty())
    return PreservedAnalyses::all();

  auto Reader = std::make_unique<KernelReader>(M);
  readAll(M, Kernels, *Advice, Reader);
  std::vector<Decision> Decisions;
  bool Patched = false;
  for (Kernel &K : Kernels) {
    Decision &D = Decisions.emplace_back(Advice->decide(K));
    if (Given.Action == Mode::Apply)
      applyThreadCount(D, *Reader);
    Patched |= D.Applied;
    remark(D);
  }
  if (Given.Action == Mode::Measure) {
    if (Error Failure = instrumentRegions(M, Kernels, *Reader))
      M.getContext().diagnose(Message(DS_Error, toString(std::move(Failure))));
    Patched = true;
  }
  annotate(M, Decisions);
  if (!Patched)
    return PreservedAnalyses::all();
  M.getOrInsertNamedMetadata(PatchedName)
      ->addOperand(MDNode::get(M.getContext(), {}));
  return PreservedAnalyses::none();
}

} // namespace pydevmap
