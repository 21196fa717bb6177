//===- MappedAccesses.cpp - A construct may touch only what it maps -------===//

#include "openmp/target/MappedAccesses.h"
#include "ir/Operation.h"
#include "ir/analysis/LoopNest.h"
#include "openmp/calls/RuntimeCalls.h"
#include "openmp/work/ForkValues.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// Whether two pointers in the launching function are the same variable's.
bool isSameObject(const Value *A, const Value *B) {
  auto *First = dyn_cast<LoadInst>(A), *Second = dyn_cast<LoadInst>(B);
  return A == B || (First && Second &&
                    First->getPointerOperand() == Second->getPointerOperand());
}

SmallVector<const Value *> objectsOf(const Value *Pointer) {
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(Pointer, Objects, nullptr, /*MaxLookup=*/0);
  return Objects;
}

/// Host and device addresses differ, but the distance between two does not.
bool showsAddress(const Instruction &I) {
  return isa<PtrToIntInst>(I) && !all_of(I.users(), [](const User *U) {
           return Operator::getOpcode(U) == Instruction::Sub &&
                  isa<PtrToIntInst>(U->getOperand(0)) &&
                  isa<PtrToIntInst>(U->getOperand(1)) &&
                  objectsOf(cast<User>(U->getOperand(0))->getOperand(0)) ==
                      objectsOf(cast<User>(U->getOperand(1))->getOperand(0));
         });
}

class AccessChecker {
public:
  AccessChecker(const Launch &Started, Refuser Refuse)
      : Layout(Started.Call->getModule()->getDataLayout()), Refuse(Refuse) {
    for (const MappedItem &Item : Started.Items)
      if (Item.has(MapParameter))
        ByParameter.push_back({&Item});
      else if (Item.isMember() && !ByParameter.empty() &&
               (Item.Type >> MapMemberShift) - 1 ==
                   uint64_t(ByParameter.back()[0] - Started.Items.data()))
        ByParameter.back().push_back(&Item);
  }

  void check(const Instruction &I);

private:
  using Items = SmallVector<const MappedItem *, 2>;

  Items itemsBehind(const Value &Object) const;
  void checkAccess(const Instruction &I, const Value *Pointer, bool Writes);

  const DataLayout &Layout;
  Refuser Refuse;
  /// Each parameter's own item, and then those of its members.
  std::vector<Items> ByParameter;
};

/// The items of which one holds what Object points to.
AccessChecker::Items AccessChecker::itemsBehind(const Value &Object) const {
  Items Found;
  if (auto *Parameter = dyn_cast<Argument>(&Object)) {
    const Items &Group = ByParameter[Parameter->getArgNo()];
    copy_if(drop_begin(Group), std::back_inserter(Found),
            [](const MappedItem *Item) { return !Item->has(MapPointee); });
    // With members, the first item only spans them.
    if (Found.empty() || Group[0]->has(MapTo | MapFrom))
      Found.push_back(Group[0]);
    return Found;
  }
  auto *Load = dyn_cast<LoadInst>(&Object);
  if (!Load)
    return Found;
  const Value *Field = addressOf(*Load);
  int64_t Offset = 0;
  auto *Parameter = dyn_cast<Argument>(
      GetPointerBaseWithConstantOffset(Field, Offset, Layout));
  if (!Parameter)
    return Found;
  const Items &Group = ByParameter[Parameter->getArgNo()];
  int64_t Start = 0;
  const Value *Whole =
      GetPointerBaseWithConstantOffset(Group[0]->Base, Start, Layout);
  for (const MappedItem *Item : drop_begin(Group))
    if (int64_t At = 0;
        Item->has(MapPointee) &&
        isSameObject(GetPointerBaseWithConstantOffset(Item->Base, At, Layout),
                     Whole) &&
        At - Start == Offset)
      Found.push_back(Item);
  return Found;
}

void AccessChecker::checkAccess(const Instruction &I, const Value *Pointer,
                                bool Writes) {
  for (const Value *Object : objectsOf(Pointer)) {
    // The caller checks global variables.
    if (isa<AllocaInst, Constant>(Object))
      continue;
    Items Holders = itemsBehind(*Object);
    if (Holders.empty() || any_of(Holders, [](const MappedItem *Item) {
          return Item->has(MapLiteral) || Item->Bytes == 0u;
        }))
      Refuse("unmapped", I,
             "it uses a device pointer, or data that it does not map itself",
             "");
    else if (Writes && any_of(Holders, [](const MappedItem *Item) {
               return !Item->has(MapFrom);
             }))
      Refuse("copied-back", I, "it writes data that are not copied back",
             "map them from or tofrom, or make them private");
  }
}

void AccessChecker::check(const Instruction &I) {
  bool StoresAddress =
      isa<StoreInst>(I) && I.getOperand(0)->getType()->isPointerTy() &&
      !isa<ConstantPointerNull>(I.getOperand(0)) &&
      !all_of(objectsOf(I.getOperand(1)),
              [](const Value *Object) { return isa<AllocaInst>(Object); });
  if (StoresAddress || showsAddress(I))
    Refuse("addresses", I,
           "its result may depend on addresses, which differ on the device",
           "");
  if (auto *Copy = dyn_cast<MemIntrinsic>(&I)) {
    checkAccess(I, Copy->getRawDest(), /*Writes=*/true);
    if (auto *Transfer = dyn_cast<MemTransferInst>(Copy))
      checkAccess(I, Transfer->getRawSource(), /*Writes=*/false);
  } else if (auto *Call = dyn_cast<CallBase>(&I)) {
    StringRef Name = calleeName(I);
    bool IsKnown = isa<IntrinsicInst>(I) || isMathOfC(Name) ||
                   isKmpCall(Name) || Name.starts_with("pydevmap.");
    for (const Value *Argument : Call->args())
      if (!Argument->getType()->isPointerTy() || isa<Constant>(Argument))
        continue;
      else if (IsKnown)
        checkAccess(I, Argument, /*Writes=*/true);
      else
        Refuse("unmapped", I, "it passes data to a call that was not followed",
               "");
  } else if (const Value *Pointer = accessedPointer(I)) {
    checkAccess(I, Pointer, !isa<LoadInst>(I));
  }
}

} // namespace

void checkMappedAccesses(const Function &Flat, const Launch &Started,
                         Refuser Refuse) {
  AccessChecker Checker(Started, Refuse);
  for (const Instruction &I : instructions(Flat))
    Checker.check(I);
}

} // namespace pydevmap
