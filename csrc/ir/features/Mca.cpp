//===- Mca.cpp - Port pressures from LLVM's machine code analyser ---------===//

#include "ir/features/Mca.h"

#include "ir/LlvmVersion.h"
#include "ir/features/McaAssembly.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Function.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCObjectFileInfo.h"
#include "llvm/MC/MCParser/MCTargetAsmParser.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/MCA/Context.h"
#include "llvm/MCA/InstrBuilder.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Target/TargetMachine.h"

#include <algorithm>
#include <mutex>

// The LLVM that loads the plugin may have other back ends than the one that it
// was built with, as conda-forge's has.
extern "C" {
[[gnu::weak]] void LLVMInitializeX86TargetInfo(), LLVMInitializeX86Target(),
    LLVMInitializeX86TargetMC(), LLVMInitializeX86AsmPrinter(),
    LLVMInitializeX86AsmParser();
}

using namespace llvm;

namespace pydevmap {
namespace {

/// Three summaries, then Skylake's execution units in the scheduler's order.
constexpr StringRef Names[] = {"uOPSpc", "IPC", "RBP", "RPDiv", "RPFPDiv",
                               "RP0",    "RP1", "RP2", "RP3",   "RP4",
                               "RP5",    "RP6", "RP7"};
constexpr size_t FirstUnitName = 3;

/// Code generation grows faster than the code does.
constexpr unsigned MaxInstructions = 20000, MaxBlocks = 1000;

/// llvm-mca's 100 passes over a block, but fewer over a long one, where ten
/// already come within 0.2%.
unsigned passesOver(size_t Instructions) {
  return std::clamp<size_t>(20000 / Instructions, 2, 100);
}

Expected<std::unique_ptr<TargetMachine>> createSkylake() {
  static std::once_flag Registered;
  std::call_once(Registered, [] {
    for (auto *Initialize :
         {LLVMInitializeX86TargetInfo, LLVMInitializeX86Target,
          LLVMInitializeX86TargetMC, LLVMInitializeX86AsmPrinter,
          LLVMInitializeX86AsmParser})
      if (Initialize)
        Initialize();
  });
  Triple X86("x86_64-unknown-linux-gnu");
  std::string Problem;
  const Target *Backend = TargetRegistry::lookupTarget("", X86, Problem);
  if (!Backend)
    return createStringError("this LLVM has no x86-64 back end");
  return std::unique_ptr<TargetMachine>(Backend->createTargetMachine(
      tripleArgument(X86), "skylake", "", TargetOptions(), Reloc::Static));
}

std::string instructionLines(StringRef Assembly) {
  std::string Lines;
  for (StringRef Line : split(Assembly, '\n'))
    if (Line.size() > 1 && Line[0] == '\t' && isAlpha(Line[1]))
      Lines.append(Line).push_back('\n');
  return Lines;
}

struct InstructionCollector final : MCStreamer {
  explicit InstructionCollector(MCContext &Context) : MCStreamer(Context) {}

  void emitInstruction(const MCInst &I, const MCSubtargetInfo &) override {
    Instructions.push_back(I);
  }
  bool emitSymbolAttribute(MCSymbol *, MCSymbolAttr) override { return true; }
  void emitCommonSymbol(MCSymbol *, uint64_t, Align) override {}
  void emitZerofill(MCSection *, MCSymbol *, uint64_t, Align, SMLoc) override {}

  std::vector<MCInst> Instructions;
};

/// Adds up the cycles for which each execution unit is busy.
struct PressureCounter final : mca::HWEventListener {
  void onEvent(const mca::HWInstructionEvent &Event) override {
    if (Event.Type != mca::HWInstructionEvent::Issued)
      return;
    auto &Issue = static_cast<const mca::HWInstructionIssuedEvent &>(Event);
    for (const auto &[Resource, Busy] : Issue.UsedResources)
      Cycles[Resource.first] += Busy;
  }

  std::map<uint64_t, double> Cycles;
};

using Block = std::vector<std::unique_ptr<mca::Instruction>>;

double reciprocalThroughput(const Block &Code, const MCSchedModel &Schedule,
                            unsigned MicroOps) {
  SmallVector<uint64_t> Masks(Schedule.getNumProcResourceKinds());
  mca::computeProcResourceMasks(Schedule, Masks);
  SmallVector<unsigned> Usage(Masks.size());
  for (const auto &I : Code)
    for (const auto &[Mask, Use] : I->getDesc().Resources)
      Usage[find(Masks, Mask) - Masks.begin()] += Use.size();
  return mca::computeBlockRThroughput(Schedule, Schedule.IssueWidth, MicroOps,
                                      Usage);
}

Expected<FeatureMap> simulate(const Block &Code, const TargetMachine &Machine) {
  FeatureMap Features;
  for (StringRef Name : Names)
    Features[Name.str()] = 0;
  if (Code.empty())
    return Features;

  const MCSubtargetInfo &Subtarget = *Machine.getMCSubtargetInfo();
  unsigned Passes = passesOver(Code.size());
  mca::CircularSourceMgr Source(Code, Passes);
  mca::CustomBehaviour Behaviour(Subtarget, Source, *Machine.getMCInstrInfo());
  mca::Context Hardware(*Machine.getMCRegisterInfo(), Subtarget);
  mca::PipelineOptions Defaults(0, 0, 0, 0, 0, 0, /*NoAlias=*/true);
  auto Pipeline = Hardware.createDefaultPipeline(Defaults, Source, Behaviour);
  PressureCounter Pressure;
  Pipeline->addEventListener(&Pressure);
  Expected<unsigned> Cycles = Pipeline->run();
  if (!Cycles)
    return Cycles.takeError();

  const MCSchedModel &Schedule = Subtarget.getSchedModel();
  unsigned MicroOps = 0;
  for (const auto &I : Code)
    MicroOps += I->getDesc().NumMicroOps;
  double CyclesPerPass = double(*Cycles) / Passes;
  Features["uOPSpc"] = MicroOps / CyclesPerPass;
  Features["IPC"] = Code.size() / CyclesPerPass;
  Features["RBP"] = reciprocalThroughput(Code, Schedule, MicroOps);
  size_t Name = FirstUnitName;
  for (unsigned Unit = 1;
       Unit < Schedule.getNumProcResourceKinds() && Name < std::size(Names);
       ++Unit)
    if (!Schedule.getProcResource(Unit)->SubUnitsIdxBegin)
      Features[Names[Name++].str()] = Pressure.Cycles[Unit] / Passes;
  return Features;
}

Expected<FeatureMap> analyse(StringRef Assembly, const TargetMachine &Machine) {
  const Target &Backend = Machine.getTarget();
  const MCSubtargetInfo &Subtarget = *Machine.getMCSubtargetInfo();
  const MCInstrInfo &Opcodes = *Machine.getMCInstrInfo();

  llvm::SourceMgr Text;
  Text.AddNewSourceBuffer(
      MemoryBuffer::getMemBufferCopy(instructionLines(Assembly)), SMLoc());
  Text.setDiagHandler([](const SMDiagnostic &, void *) {});
  MCContext Context(Machine.getTargetTriple(), Machine.getMCAsmInfo(),
                    Machine.getMCRegisterInfo(), &Subtarget, &Text);
  Context.setDiagnosticHandler([](auto &&...) {});
  std::unique_ptr<MCObjectFileInfo> Sections(
      Backend.createMCObjectFileInfo(Context, /*PIC=*/false));
  Context.setObjectFileInfo(Sections.get());
  InstructionCollector Collector(Context);
  std::unique_ptr<MCAsmParser> Parser(
      createMCAsmParser(Text, Context, Collector, *Machine.getMCAsmInfo()));
  std::unique_ptr<MCTargetAsmParser> X86Parser(Backend.createMCAsmParser(
      Subtarget, *Parser, Opcodes, Machine.Options.MCOptions));
  Parser->setTargetParser(*X86Parser);
  if (Parser->Run(/*NoInitialTextSection=*/false, /*NoFinalize=*/true))
    return createStringError("its x86-64 assembly cannot be parsed");

  std::unique_ptr<MCInstrAnalysis> Idioms(
      Backend.createMCInstrAnalysis(&Opcodes));
  mca::InstrumentManager NoInstruments(Subtarget, Opcodes);
  mca::InstrBuilder Builder(Subtarget, Opcodes, *Machine.getMCRegisterInfo(),
                            Idioms.get(),
                            NoInstruments PYDEVMAP_CALL_LATENCY(100));
  Block Code;
  for (const MCInst &I : Collector.Instructions) {
    // The library does not model these, and says so on stderr.
    const MCInstrDesc &Opcode = Opcodes.get(I.getOpcode());
    if (Opcode.isCall() || Opcode.isReturn())
      continue;
    if (auto Modelled = Builder.createInstruction(I, {}))
      Code.push_back(std::move(*Modelled));
    else
      consumeError(Modelled.takeError());
  }
  return simulate(Code, Machine);
}

} // namespace

ArrayRef<StringRef> mcaFeatureNames() { return Names; }

Expected<FeatureMap> mcaFeatures(const Function &Canonical) {
  if (Canonical.getInstructionCount() > MaxInstructions ||
      Canonical.size() > MaxBlocks)
    return createStringError("it is too large for MCA");
  auto Machine = createSkylake();
  if (!Machine)
    return Machine.takeError();
  Expected<std::string> Assembly = x86Assembly(Canonical, **Machine);
  if (!Assembly)
    return Assembly.takeError();
  return analyse(*Assembly, **Machine);
}

} // namespace pydevmap
