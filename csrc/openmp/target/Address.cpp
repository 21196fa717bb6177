//===- Address.cpp - Which array a pointer in unoptimised code leads to ---===//

#include "openmp/target/Address.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr unsigned MaxLoads = 8;

Value *onlyValueOf(Value *Variable) {
  auto *Slot = dyn_cast<AllocaInst>(Variable);
  if (!Slot || !isAllocaPromotable(Slot))
    return nullptr;
  Value *Only = nullptr;
  for (User *U : Slot->users())
    if (auto *Store = dyn_cast<StoreInst>(U);
        Store && std::exchange(Only, Store->getValueOperand()))
      return nullptr;
  return Only;
}

Address follow(Value *Pointer, const DataLayout &Layout, bool WholeArray,
               unsigned Loads) {
  int64_t Offset = 0;
  Value *Base = WholeArray
                    ? getUnderlyingObject(Pointer)
                    : GetPointerBaseWithConstantOffset(Pointer, Offset, Layout);
  auto *Load = dyn_cast<LoadInst>(Base);
  if (!Load || Loads == MaxLoads)
    return {Base, {Offset}};
  Value *Only = onlyValueOf(Load->getPointerOperand());
  Address Found = follow(Only ? Only : Load->getPointerOperand(), Layout,
                         Only && WholeArray, Loads + 1);
  if (!Only)
    Found.Offsets.push_back(0);
  Found.Offsets.back() += Offset;
  return Found;
}

} // namespace

Address Address::of(Value &Pointer, const DataLayout &Layout) {
  return follow(&Pointer, Layout, /*WholeArray=*/false, 0);
}

Address Address::ofArray(Value &Pointer, const DataLayout &Layout) {
  return follow(&Pointer, Layout, /*WholeArray=*/true, 0);
}

Address Address::withRoot(Address Given) const {
  Given.Offsets.back() += Offsets.front();
  append_range(Given.Offsets, drop_begin(Offsets));
  return Given;
}

std::optional<Address> Address::from(const Address &Given,
                                     Value &NewRoot) const {
  size_t Loads = Given.Offsets.size() - 1;
  if (Root != Given.Root || Offsets.size() <= Loads ||
      !std::equal(Offsets.begin(), Offsets.begin() + Loads,
                  Given.Offsets.begin()))
    return std::nullopt;
  Address Seen{&NewRoot, {Offsets.begin() + Loads, Offsets.end()}};
  Seen.Offsets.front() -= Given.Offsets.back();
  return Seen;
}

bool Address::isInSameArray(const Address &Other) const {
  return Root == Other.Root &&
         ArrayRef(Offsets).drop_back() == ArrayRef(Other.Offsets).drop_back();
}

SmallVector<CallBase *> callersOf(Function &F) {
  const Function *Main = F.getParent()->getFunction("main");
  if (!F.isDiscardableIfUnused() && (!Main || Main->isDeclaration()))
    return {};
  SmallVector<CallBase *> Calls;
  for (Use &U : F.uses()) {
    auto *Call = dyn_cast<CallBase>(U.getUser());
    if (!Call || !Call->isCallee(&U) ||
        Call->getFunctionType() != F.getFunctionType())
      return {};
    Calls.push_back(Call);
  }
  return Calls;
}

} // namespace pydevmap
