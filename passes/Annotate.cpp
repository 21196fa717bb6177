//===- Annotate.cpp - Store decisions in a module -------------------------===//
//
//   pydevmap-cc -S -emit-llvm --target=spir64 a.cl -o -
//
// Metadata carries the records through IR and bitcode. Module-level assembly
// carries them on into objects and PTX: a global variable would be loaded, and
// would change the program.
//
//===----------------------------------------------------------------------===//

#include "Annotate.h"
#include "Options.h"
#include "linking/Outline.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr StringLiteral RecordsName = "pydevmap.records";

std::string assemblyFor(const Triple &Target, const std::string &Record) {
  if (Target.isNVPTX())
    return "// " + Record;
  if (!Target.isOSBinFormatELF() || Target.isSPIR() || Target.isSPIRV() ||
      Target.getArch() == Triple::UnknownArch)
    return "";
  return std::string(".pushsection ") + StrippedSection +
         ",\"\",%progbits\n.asciz \"" + Record + "\"\n.popsection";
}

MDNode *nodeOf(Module &M, StringRef Text) {
  return MDNode::get(M.getContext(), MDString::get(M.getContext(), Text));
}

} // namespace

std::vector<StringRef> storedTexts(const Module &M) {
  std::vector<StringRef> Texts;
  if (const NamedMDNode *Stored = M.getNamedMetadata(RecordsName))
    for (const MDNode *Node : Stored->operands())
      for (const MDOperand &Operand : Node->operands())
        if (auto *Text = dyn_cast_or_null<MDString>(Operand.get()))
          Texts.push_back(Text->getString());
  return Texts;
}

void removeRecords(Module &M) {
  Triple Target(M.getTargetTriple());
  std::string Assembly = M.getModuleInlineAsm();
  for (StringRef Text : storedTexts(M)) {
    std::string Lines = assemblyFor(Target, Text.str());
    size_t At = Assembly.find(Lines + '\n');
    if (!Lines.empty() && At != std::string::npos)
      Assembly.erase(At, Lines.size() + 1);
  }
  M.setModuleInlineAsm(Assembly);
  if (NamedMDNode *Old = M.getNamedMetadata(RecordsName))
    Old->eraseFromParent();
}

void storeText(Module &M, const std::string &Text) {
  M.getOrInsertNamedMetadata(RecordsName)->addOperand(nodeOf(M, Text));
  M.appendModuleInlineAsm(assemblyFor(Triple(M.getTargetTriple()), Text));
}

bool hasRecords(const Module &M) { return M.getNamedMetadata(RecordsName); }

bool forgetTrackedLocations(Module &M) {
  constexpr unsigned SizeField = 3, TextField = 4;
  constexpr StringLiteral Unknown = ";unknown;unknown;0;0;;";
  if (!M.getNamedMetadata("llvm.dbg.cu") || !M.debug_compile_units().empty())
    return false;
  Constant *Text = nullptr;
  for (GlobalVariable &Location : M.globals()) {
    auto *Fields = dyn_cast_or_null<ConstantStruct>(
        Location.hasInitializer() ? Location.getInitializer() : nullptr);
    if (!Fields || !Fields->getType()->hasName() ||
        Fields->getType()->getName() != "struct.ident_t" ||
        !Location.hasPrivateLinkage())
      continue;
    IRBuilder<> B(M.getContext());
    SmallVector<Constant *> Values(map_range(
        Fields->operands(), [](Value *V) { return cast<Constant>(V); }));
    auto *Old = dyn_cast<GlobalVariable>(Values[TextField]);
    if (!Old)
      continue;
    Values[SizeField] = B.getInt32(Unknown.size());
    Values[TextField] = Text =
        Text ? Text
             : B.CreateGlobalString(Unknown, "", Old->getAddressSpace(), &M);
    Location.setInitializer(ConstantStruct::get(Fields->getType(), Values));
    Old->removeDeadConstantUsers();
    if (Old->use_empty())
      Old->eraseFromParent();
  }
  return Text;
}

void annotate(Module &M, ArrayRef<Record> Records) {
  removeRecords(M);
  if (!settingsLine().empty())
    storeText(M, settingsLine().str());
  for (const Record &R : Records) {
    storeText(M, encodeRecord(R));
    if (R.Kind != &mainKnob(*R.About))
      continue;
    // For later passes, which should not have to parse a record.
    bool IsFirm = R.Made.Choice && R.Made.isTrusted();
    kernelOf(R).Entry->setMetadata(
        "pydevmap.decision", IsFirm ? nodeOf(M, *R.Made.Choice) : nullptr);
  }
}

} // namespace pydevmap
