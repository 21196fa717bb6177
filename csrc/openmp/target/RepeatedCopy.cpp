//===- RepeatedCopy.cpp - Copies that a data region around a loop would save =//

#include "openmp/target/RepeatedCopy.h"
#include "ir/Operation.h"
#include "openmp/target/Address.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr unsigned MaxCallDepth = 3, MaxSteps = 400;

/// A loop, and the calls that lead from it to a launch.
class Rounds {
public:
  /// Calls starts with the innermost.
  Rounds(const Loop &Around, ArrayRef<CallBase *> Calls)
      : Around(Around), Calls(Calls),
        Layout(Around.getHeader()->getModule()->getDataLayout()) {}

  /// Whether every round copies the same array, or one that it is swapped with,
  /// and the host leaves it alone.
  bool repeats(const MappedItem &Item) {
    Steps = 0;
    Swaps.clear();
    if (varies(*Item.Start) || varies(*Item.Size))
      return false;
    IsSwapped |= !Swaps.empty();
    Address Array = Address::ofArray(*Item.Start, Layout);
    for (CallBase *Call : Calls)
      if (auto *Parameter = dyn_cast<Argument>(Array.Root))
        Array = Array.withRoot(Address::ofArray(
            *Call->getArgOperand(Parameter->getArgNo()), Layout));
    // An array that is declared inside is a new one in each round.
    if (auto *Local = dyn_cast<Instruction>(Array.Root);
        Local && isInside(*Local))
      return false;
    return none_of(Around.blocks(),
                   [&](BasicBlock *Block) { return uses(*Block, Array, 0); });
  }

  bool IsSwapped = false;

private:
  CallBase *callOf(const Function *F) const {
    auto *Call = find_if(
        Calls, [&](CallBase *Each) { return Each->getCalledFunction() == F; });
    return Call == Calls.end() ? nullptr : *Call;
  }

  bool isInside(const Instruction &I) const {
    return Around.contains(&I) || callOf(I.getFunction());
  }

  bool varies(Value &V) {
    if (++Steps > MaxSteps)
      return true;
    if (auto *Parameter = dyn_cast<Argument>(&V)) {
      CallBase *Call = callOf(Parameter->getParent());
      return Call && varies(*Call->getArgOperand(Parameter->getArgNo()));
    }
    auto *I = dyn_cast<Instruction>(&V);
    if (!I || !isInside(*I) || isa<AllocaInst>(I))
      return false;
    if (isa<CallBase, PHINode>(I) ||
        any_of(I->operands(), [&](Value *Part) { return varies(*Part); }))
      return true;
    if (!isa<LoadInst>(I) || isa<ConstantData>(I->getOperand(0)))
      return false;
    return any_of(I->getOperand(0)->users(), [&](User *U) {
      auto *Store = dyn_cast<StoreInst>(U);
      if (!Store || Store->getPointerOperand() != I->getOperand(0) ||
          !isInside(*Store))
        return false;
      Value &Stored = *Store->getValueOperand();
      bool CopiesPointer = isa<LoadInst>(Stored) && Around.contains(Store) &&
                           Stored.getType()->isPointerTy();
      return (!CopiesPointer || Swaps.insert(Store).second) && varies(Stored);
    });
  }

  bool uses(BasicBlock &Block, const Address &Array, unsigned Depth) {
    return any_of(Block, [&](Instruction &I) {
      if (auto *Call = dyn_cast<CallBase>(&I))
        return uses(*Call, Array, Depth);
      Value *Pointer = getLoadStorePointerOperand(&I);
      return Pointer && Address::ofArray(*Pointer, Layout).isInSameArray(Array);
    });
  }

  bool uses(CallBase &Call, const Address &Array, unsigned Depth) {
    StringRef Name = calleeName(Call);
    if (Name.starts_with("__tgt_") || Name.starts_with("__omp_offloading_") ||
        isa<DbgInfoIntrinsic>(Call))
      return false;
    Function *Callee = Call.getCalledFunction();
    bool IsRead = Callee && !Callee->isDeclaration() && !Callee->isVarArg() &&
                  Depth <= MaxCallDepth && ++Steps <= MaxSteps;
    auto BodyUses = [&](const Address &Inside) {
      return any_of(*Callee, [&](BasicBlock &Block) {
        return uses(Block, Inside, Depth + 1);
      });
    };
    for (Use &Passed : Call.args()) {
      if (!Passed->getType()->isPointerTy())
        continue;
      // A parallel region gets the address of the variable, not of the array.
      Value &Receiver =
          IsRead ? *Callee->getArg(Passed.getOperandNo()) : *Passed.get();
      std::optional<Address> Inside =
          Array.from(Address::ofArray(*Passed, Layout), Receiver);
      if (Inside && (!IsRead || BodyUses(*Inside)))
        return true;
    }
    return IsRead && isa<GlobalValue>(Array.Root) && BodyUses(Array);
  }

  const Loop &Around;
  ArrayRef<CallBase *> Calls;
  const DataLayout &Layout;
  unsigned Steps = 0;
  SmallPtrSet<StoreInst *, 4> Swaps;
};

std::optional<RepeatedCopy> repeatedIn(const Loop &Around,
                                       ArrayRef<CallBase *> Calls,
                                       const Launch &Copying) {
  Rounds Each(Around, Calls);
  RepeatedCopy Found{Around.getHeader()->getParent()};
  auto Arrays = make_filter_range(
      Copying.Items, [](const MappedItem &Item) { return Item.copiesArray(); });
  // Arrays whose sizes are set at run time count as equally large.
  bool AreSized = all_of(Arrays, [](auto &Item) { return Item.Bytes; });
  double Saved = 0, All = 0;
  for (const MappedItem &Item : Arrays) {
    double Bytes = Item.copies() * (AreSized ? double(*Item.Bytes) : 1);
    All += Bytes;
    if (Item.has(MapAlways | MapPrivate) || !Each.repeats(Item))
      continue;
    Saved += Bytes;
    if (!Item.Name.empty())
      Found.Arrays.push_back(Item.Name.str());
  }
  if (!Saved || (Each.IsSwapped && Saved < All))
    return std::nullopt;
  Found.Share = Saved / All;
  if (DebugLoc Start = Around.getStartLoc())
    Found.Line = Start.getLine();
  return Found;
}

} // namespace

std::optional<RepeatedCopy> RepeatedCopy::of(const Launch &Copying) {
  SmallVector<CallBase *> Calls;
  for (CallBase *At = Copying.Call; Calls.size() <= MaxCallDepth;) {
    Function &F = *At->getFunction();
    DominatorTree Dominators(F);
    LoopInfo Loops(Dominators);
    if (const Loop *Around = Loops.getLoopFor(At->getParent()))
      return repeatedIn(*Around, Calls, Copying);
    SmallVector<CallBase *> Callers = callersOf(F);
    if (Callers.size() != 1)
      break;
    At = Calls.emplace_back(Callers.front());
  }
  return std::nullopt;
}

} // namespace pydevmap
