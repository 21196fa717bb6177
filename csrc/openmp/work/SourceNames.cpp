//===- SourceNames.cpp - What the source calls a region's bounds ----------===//

#include "openmp/work/SourceNames.h"
#include "ir/LlvmVersion.h"
#include "ir/canonical/Flattener.h"
#include "openmp/work/ForkValues.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace pydevmap {
namespace {

using namespace dwarf;

bool isReference(const DIType *T) {
  return T && (T->getTag() == DW_TAG_reference_type ||
               T->getTag() == DW_TAG_rvalue_reference_type);
}

const DIType *unqualified(const DIType *T) {
  while (T && is_contained({DW_TAG_typedef, DW_TAG_const_type,
                            DW_TAG_volatile_type, DW_TAG_restrict_type},
                           T->getTag()))
    T = cast<DIDerivedType>(T)->getBaseType();
  return T;
}

/// The member or base class of Record that holds the byte at Offset.
const DIDerivedType *memberAt(const DICompositeType &Record, int64_t Offset) {
  for (const DINode *Element : Record.getElements()) {
    auto *Member = dyn_cast<DIDerivedType>(Element);
    if (!Member || Member->isStaticMember() || Member->isBitField() ||
        !is_contained({DW_TAG_member, DW_TAG_inheritance}, Member->getTag()))
      continue;
    const DIType *T = unqualified(Member->getBaseType());
    uint64_t Bits = Member->getSizeInBits() ? Member->getSizeInBits()
                    : T                     ? T->getSizeInBits()
                                            : 0;
    bool IsEmptyBase = Member->getTag() == DW_TAG_inheritance && Bits <= 8;
    if (!IsEmptyBase && uint64_t(8 * Offset) - Member->getOffsetInBits() < Bits)
      return Member;
  }
  return nullptr;
}

} // namespace

SourceNames::SourceNames(const Kernel &K, const Flattener *Copier)
    : Copier(Copier) {
  for (const Instruction &I : K.Entry->getEntryBlock())
    for (const DILocalVariable *Variable : variablesAt(I))
      if (Variable->isParameter())
        Parameters[Variable->getArg() - 1] = Variable;
}

SourceNames::Lvalue SourceNames::objectAt(Value *Base) {
  if (auto *Global = dyn_cast_or_null<GlobalVariable>(Copier->original(Base))) {
    SmallVector<DIGlobalVariableExpression *, 1> Described;
    Global->getDebugInfo(Described);
    std::string Name = demangle(Global->getName());
    // A function's static variable has the function in its symbol.
    if (!Described.empty() && Name.find_first_of(".(") != std::string::npos)
      Name = Described[0]->getVariable()->getName();
    if (Described.empty() && Global->getValueType()->isAggregateType())
      return {};
    return {Name, Described.empty() ? nullptr
                                    : Described[0]->getVariable()->getType()};
  }
  Lvalue Pointer = valueOf(Base);
  auto *T = dyn_cast_or_null<DIDerivedType>(unqualified(Pointer.Type));
  if (!T || Pointer.Text.empty())
    return {};
  return {isReference(T) ? Pointer.Text : "(*" + Pointer.Text + ")",
          T->getBaseType()};
}

SourceNames::Lvalue SourceNames::valueOf(Value *V) {
  if (auto *Parameter = dyn_cast<Argument>(V)) {
    auto Found = Parameters.find(Parameter->getArgNo());
    StringRef Name = Found == Parameters.end() ? "" : Found->second->getName();
    bool IsClangs = Name.empty() || Name == "vla" || Name.starts_with(".");
    return IsClangs ? Lvalue() : Lvalue{Name.str(), Found->second->getType()};
  }
  auto *Load = dyn_cast<LoadInst>(V);
  if (!Load)
    return {};
  Value *Pointer = addressOf(*Load);
  const DataLayout &Layout = Load->getModule()->getDataLayout();
  int64_t Offset = 0, Bytes = Layout.getTypeStoreSize(Load->getType());
  Lvalue Place =
      objectAt(GetPointerBaseWithConstantOffset(Pointer, Offset, Layout));
  auto Select = [&](const Twine &Member) {
    StringRef Text = Place.Text;
    return (Text.starts_with("(*") && Text.ends_with(")")
                ? Text.drop_front(2).drop_back() + "->" + Member
                : Text + "." + Member)
        .str();
  };
  while (auto *Record =
             dyn_cast_or_null<DICompositeType>(unqualified(Place.Type))) {
    if (Record->getTag() == DW_TAG_enumeration_type)
      break;
    // Only the distance from a vector's beginning to its end is of use.
    if (Record->getName().starts_with("vector<") &&
        !Record->getName().starts_with("vector<bool") &&
        (!Offset || Offset == Bytes))
      return {Offset ? "(" + Select("size()") + " * sizeof(" +
                           Select("front()") + "))"
                     : "0",
              nullptr};
    if (Record->getName().starts_with("basic_string<") && Offset == Bytes &&
        Load->getType()->isIntegerTy())
      return {Select("size()"), nullptr};
    if (Record->getTag() == DW_TAG_array_type) {
      const DIType *Element = unqualified(Record->getBaseType());
      int64_t Size = Element ? Element->getSizeInBits() / 8 : 0;
      if (!Size || Record->getElements().size() != 1)
        return {};
      Place = {Place.Text + "[" + itostr(Offset / Size) + "]", Element};
      Offset %= Size;
      continue;
    }
    const DIDerivedType *Member = Record->getTag() == DW_TAG_union_type
                                      ? nullptr
                                      : memberAt(*Record, Offset);
    if (!Member)
      return {};
    Offset -= Member->getOffsetInBits() / 8;
    // A lambda's captures are members of an object that has no name.
    if (Record->getName().empty() && Place.Text == "(*this)")
      Place.Text = Member->getName();
    else if (!Member->getName().empty())
      Place.Text = Select(Member->getName());
    Place.Type = Member->getBaseType();
  }
  if (!Offset || Place.Text.empty())
    return Place;
  bool IsElement = StringRef(Place.Text).starts_with("(*") &&
                   Place.Text.back() == ')' && Offset % Bytes == 0;
  return IsElement ? Lvalue{Place.Text.substr(2, Place.Text.size() - 3) + "[" +
                                itostr(Offset / Bytes) + "]",
                            Place.Type}
                   : Lvalue();
}

std::pair<std::string, std::string> SourceNames::textOf(Value *V) {
  Lvalue Named = valueOf(V);
  if (isReference(unqualified(Named.Type)) && V->getType()->isPointerTy())
    return {};
  bool IsPointer = V->getType()->isPointerTy() && Named.Type;
  return {Named.Text, IsPointer ? "(unsigned long long)" : ""};
}

} // namespace pydevmap
