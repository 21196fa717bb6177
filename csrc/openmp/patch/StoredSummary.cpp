//===- StoredSummary.cpp - A function's summary, as data in the program ---===//

#include "openmp/patch/StoredSummary.h"

#include "ir/Dialect.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {

std::string linkName(const GlobalValue &Callee) {
  return GlobalValue::dropLLVMManglingEscape(Callee.getName()).str();
}

Outline outlineOf(const Summary &Reach) {
  Outline Made;
  Made.Traits = Reach.Traits | (Reach.Guarded.empty() ? 0 : NeedsGuards) |
                (Reach.UsesTeam ? AsksTeam : 0);
  Made.Kinds = Reach.kinds();
  if (!Reach.Found.empty())
    Made.Cause = Reach.Found.begin()->second->placedCause();
  for (const auto &[Callee, Link] : Reach.Links)
    Made.Calls.push_back({linkName(*Callee), sourceName(Callee->getName()),
                          Link.Forbidden | (Link.IsCertain ? 0 : Avoidable)});
  return Made;
}

GlobalVariable &addSummary(Module &M, const Outline &Of, Constant *Read,
                           Constant *Linked) {
  IRBuilder<> B(M.getContext());
  Constant *Null = ConstantPointerNull::get(B.getPtrTy());
  SmallVector<Constant *> Fields = {Read ? Read : Null, Linked ? Linked : Null,
                                    B.getInt16(Of.Traits), B.getInt16(0),
                                    B.getInt32(Of.Calls.size())};
  for (const Outline::Call &Each : Of.Calls)
    Fields.append(
        {&declareSummary(M, Each.Symbol), B.getInt64(Each.Forbidden)});
  Constant *Contents = ConstantStruct::getAnon(Fields);
  return *new GlobalVariable(M, Contents->getType(), /*isConstant=*/false,
                             GlobalValue::PrivateLinkage, Contents,
                             "pydevmap.callees");
}

GlobalVariable &declareSummary(Module &M, StringRef Symbol) {
  std::string Name = (PYDEVMAP_SUMMARY_PREFIX + Symbol).str();
  if (GlobalVariable *Known = M.getNamedGlobal(Name))
    return *Known;
  auto *Made = new GlobalVariable(
      M, Type::getInt8Ty(M.getContext()), /*isConstant=*/false,
      GlobalValue::ExternalWeakLinkage, nullptr, Name);
  Made->setVisibility(GlobalValue::HiddenVisibility);
  return *Made;
}

} // namespace pydevmap
