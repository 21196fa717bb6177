//===- PlainLoop.cpp - Whether a region may run with a smaller team -------===//

#include "openmp/safety/PlainLoop.h"
#include "ir/Kernel.h"
#include "ir/Operation.h"
#include "ir/canonical/Flattener.h"
#include "linking/Obstacle.h"
#include "openmp/regions/Worksharing.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/MemoryLocation.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace pydevmap {
namespace {

using namespace PatternMatch;

/// A smaller team puts other threads' frames on the caller's stack.
constexpr uint64_t MostStackBytes = 4096;

/// An operation whose operands may be grouped and ordered at will.
struct Step {
  /// An opcode, or above those the flavour of a minimum or a maximum.
  unsigned Kind = 0;
  /// The operands that may be the running result.
  SmallVector<Value *, 2> Operands = {};
};

/// A device orders a reduction as it likes, so there the sign of a zero that
/// fmin or fmax gives is open already.
Step stepOf(Instruction &I, bool ForDevice) {
  Value *A, *B;
  if (match(&I,
            m_Intrinsic<Intrinsic::fmuladd>(m_Value(), m_Value(), m_Value(A))))
    return {Instruction::FAdd, {A}};
  auto X = m_Value(A), Y = m_Value(B);
  if (ForDevice && match(&I, m_CombineOr(m_Intrinsic<Intrinsic::minnum>(X, Y),
                                         m_OrdFMin(X, Y))))
    return {Instruction::OtherOpsEnd + unsigned(SPF_FMINNUM), {A, B}};
  if (ForDevice && match(&I, m_CombineOr(m_Intrinsic<Intrinsic::maxnum>(X, Y),
                                         m_OrdFMax(X, Y))))
    return {Instruction::OtherOpsEnd + unsigned(SPF_FMAXNUM), {A, B}};
  // With a NaN, the minimum of floating-point numbers depends on their order.
  if (SelectPatternFlavor Flavor = matchSelectPattern(&I, A, B).Flavor;
      SelectPatternResult::isMinOrMax(Flavor) && I.getType()->isIntegerTy())
    return {Instruction::OtherOpsEnd + unsigned(Flavor), {A, B}};
  switch (I.getOpcode()) {
  case Instruction::Sub:
    return {Instruction::Add, {I.getOperand(0)}};
  case Instruction::FSub:
    return {Instruction::FAdd, {I.getOperand(0)}};
  case Instruction::Add:
  case Instruction::FAdd:
  case Instruction::Mul:
  case Instruction::FMul:
  case Instruction::And:
  case Instruction::Or:
  case Instruction::Xor:
    return {I.getOpcode(), {I.getOperand(0), I.getOperand(1)}};
  default:
    return {};
  }
}

/// Whether the result is the same however many threads start from V.
bool isNeutral(const Value *V, unsigned Kind) {
  if (Kind == Instruction::Mul || Kind == Instruction::FMul)
    return match(V, m_CombineOr(m_One(), m_FPOne()));
  bool Adds = is_contained(
      {+Instruction::Add, +Instruction::FAdd, +Instruction::Xor}, int(Kind));
  return Adds ? match(V, m_CombineOr(m_Zero(), m_AnyZeroFP()))
              : isa<ConstantInt>(V) || match(V, m_NonNaN());
}

/// The uses of a variable's address, and of addresses within it.
SmallVector<const Use *> accessesTo(const AllocaInst &Variable) {
  SmallVector<const Use *> Found;
  for (SmallVector<const Value *> Addresses = {&Variable}; !Addresses.empty();)
    for (const Use &U : Addresses.pop_back_val()->uses())
      if (isa<GetElementPtrInst>(U.getUser()))
        Addresses.push_back(U.getUser());
      else if (!cast<Instruction>(U.getUser())->isLifetimeStartOrEnd())
        Found.push_back(&U);
  return Found;
}

bool writes(const Use &Address) {
  return isa<StoreInst>(Address.getUser())
             ? Address.getOperandNo() == 1
             : isa<MemIntrinsic>(Address.getUser()) && !Address.getOperandNo();
}

/// The last of some writes that fill a variable from its start to its end, in
/// one block. At -O0, nothing else shows where it is declared.
const Instruction *endOfInitialiser(ArrayRef<const Use *> Accesses,
                                    uint64_t Bytes, const DominatorTree &Tree) {
  SmallVector<const Use *> Writes(
      make_filter_range(Accesses, [](const Use *U) { return writes(*U); }));
  auto At = [](const Use *U) { return cast<Instruction>(U->getUser()); };
  const BasicBlock *First = nullptr;
  for (const Use *U : Writes)
    if (!First || Tree.dominates(At(U)->getParent(), First))
      First = At(U)->getParent();
  erase_if(Writes, [&](const Use *U) { return At(U)->getParent() != First; });
  sort(Writes, [&](auto *A, auto *B) { return At(A)->comesBefore(At(B)); });
  int64_t Filled = 0;
  for (const Use *U : Writes) {
    const DataLayout &Layout = First->getModule()->getDataLayout();
    int64_t Offset = 0;
    LocationSize Size =
        isa<StoreInst>(At(U))
            ? MemoryLocation::get(At(U)).Size
            : MemoryLocation::getForDest(cast<MemIntrinsic>(At(U))).Size;
    if (isa<AllocaInst>(GetPointerBaseWithConstantOffset(*U, Offset, Layout)) &&
        Offset == Filled && Size.isPrecise() &&
        uint64_t(Filled += uint64_t(Size.getValue())) >= Bytes)
      return At(U);
  }
  return nullptr;
}

class Judge {
public:
  Judge(const RegionBody &Body, RunsOn Place)
      : Body(Body), HeedsErrno(Place == RunsOn::Host),
        ForDevice(Place == RunsOn::Device) {}

  Plainness run();

private:
  /// The first block of the worksharing loop, or of the one-thread construct
  /// such as `single`, that holds V. Null for code that every thread repeats.
  const BasicBlock *constructOf(const Value *V) const {
    return Constructs.lookup(cast<Instruction>(V)->getParent());
  }
  /// Whether Reader runs only in the thread that had Made's last iteration.
  bool readsLast(const Value *Reader, const Instruction &Made) const {
    const SharedLoop *L = Body.sharedLoopOf(Made.getParent());
    return L && Lasts.lookup(constructOf(Reader)) == L->Marker;
  }
  bool refuse(const Instruction &At, const Twine &Cause, StringRef Remedy = "");
  bool refuseCarried(const Instruction &At) {
    return refuse(At,
                  "iterations pass on a private value, so the result may "
                  "depend on which of them share a thread",
                  "set it anew in each iteration, or make it a reduction");
  }
  bool findElected(CallBase &Election);
  bool isReduction(PHINode &Start);
  bool checkCall(const CallBase &Call);
  bool checkPrivate(const AllocaInst &Variable);
  bool check(Instruction &I);

  const RegionBody &Body;
  const bool HeedsErrno, ForDevice;
  Plainness Result;
  DenseMap<const BasicBlock *, const BasicBlock *> Constructs;
  /// The blocks that copy a lastprivate variable out, and their loops' markers.
  DenseMap<const BasicBlock *, const Value *> Lasts;
  /// The values of the reductions, and the stores that end them.
  SmallPtrSet<const Value *, 16> Reduced;
  uint64_t StackBytes = 0;
};

bool Judge::refuse(const Instruction &At, const Twine &Cause,
                   StringRef Remedy) {
  if (!Result.Refused)
    Result.Refused.emplace(
        &At, Cause.str(),
        (Remedy + (Remedy.empty() ? "" : ", or ") + ForceRemedy).str());
  return false;
}

bool Judge::findElected(CallBase &Election) {
  StringRef Name = calleeName(Election);
  if (kmpCall(Name) == Kmp::Masked &&
      !match(Election.getArgOperand(2), m_Zero()))
    return refuse(Election, "its masked block may be for another thread than "
                            "the first");
  for (User *U : Election.users()) {
    auto *Test = dyn_cast<ICmpInst>(U);
    auto *Branch = Test && Test->hasOneUse() && Test->isEquality() &&
                           match(Test->getOperand(1), m_Zero())
                       ? dyn_cast<BranchInst>(Test->user_back())
                       : nullptr;
    BasicBlock *Entry =
        Branch ? Branch->getSuccessor(Test->getPredicate() == ICmpInst::ICMP_EQ)
               : nullptr;
    if (!Entry || !Entry->getSinglePredecessor())
      return refuseCarried(Election);
    SmallVector<BasicBlock *> Inside;
    Body.Tree.getDescendants(Entry, Inside);
    for (const BasicBlock *Block : Inside)
      Constructs[Block] = Entry;
    if (Name.starts_with("pydevmap.last"))
      Lasts[Entry] = Election.getArgOperand(0);
  }
  return true;
}

/// Whether Start is a reduction: each iteration only updates it with one kind
/// of operation, which at the end also merges it into a shared variable.
bool Judge::isReduction(PHINode &Start) {
  SmallSetVector<Value *, 16> Chain;
  Chain.insert(&Start);
  SmallPtrSet<const Value *, 4> Stores, Headers;
  unsigned Kind = 0, Bits = Start.getType()->getScalarSizeInBits();
  bool Widens = false;
  for (unsigned Next = 0; Next < Chain.size(); ++Next)
    for (User *U : Chain[Next]->users()) {
      auto *I = cast<Instruction>(U);
      Kind = Kind ? Kind : stepOf(*I, ForDevice).Kind;
      if (isa<StoreInst>(I))
        Stores.insert(I);
      else if (!isa<CmpInst>(I))
        Chain.insert(I);
      else if (!all_of(I->users(), [&](User *Choice) {
                 return isa<SelectInst>(Choice) &&
                        stepOf(*cast<Instruction>(Choice), ForDevice).Kind;
               }))
        return false;
      else
        Chain.insert(I->user_begin(), I->user_end());
    }
  auto InChain = [&](Value *V) { return Chain.contains(V); };
  for (Value *V : Chain) {
    auto *I = cast<Instruction>(V);
    const BasicBlock *Construct = constructOf(I);
    Step Made = stepOf(*I, ForDevice);
    // With a NaN, comparing depends on the order. fmin and fmax pass over one.
    if (Construct && Made.Kind && isa<SelectInst>(I) &&
        !I->getType()->isIntegerTy())
      return false;
    unsigned Running = count_if(I->operands(), InChain);
    if (Made.Kind) {
      if (Made.Kind != Kind || Running != count_if(Made.Operands, InChain) ||
          (Construct ? Running != 1 : Made.Operands.size() != 2))
        return false;
      if (Construct || all_of(Made.Operands, [&](Value *Operand) {
            return InChain(Operand) || isNeutral(Operand, Kind);
          }))
        continue;
      // The end: `*total = *total + share`, which only a clause does unlocked.
      auto *Total = dyn_cast<LoadInst>(
          withoutResizing(Made.Operands[InChain(Made.Operands[0])]));
      Value *Last =
          I->hasOneUse() && isa<TruncInst>(I->user_back()) ? I->user_back() : I;
      auto *Store =
          Last->hasOneUse() ? dyn_cast<StoreInst>(Last->user_back()) : nullptr;
      if (!Total || !Store || !Stores.erase(Store) ||
          Total->getType() != Start.getType() ||
          Last->getType() != Start.getType() ||
          isa<AllocaInst>(getUnderlyingObject(Store->getPointerOperand())) ||
          !areAlike(Total->getPointerOperand(), Store->getPointerOperand()))
        return false;
      Reduced.insert(Store);
    } else if (isa<PHINode, SelectInst>(I)) {
      auto *Phi = dyn_cast<PHINode>(I);
      // Of two variables, one could lag behind the other.
      if (Phi && Construct == I->getParent() &&
          !Headers.insert(Construct).second)
        return false;
      for (const Use &Choice : drop_begin(I->operands(), !Phi))
        if (!InChain(Choice) &&
            (!isNeutral(Choice, Kind) ||
             (Phi ? Constructs.lookup(Phi->getIncomingBlock(Choice))
                  : Construct)))
          return false;
      if (!Phi && InChain(I->getOperand(0)))
        return false;
    } else if (isa<SExtInst, ZExtInst, TruncInst, FPExtInst, FPTruncInst>(I) &&
               I->getType()->getScalarSizeInBits() >= Bits) {
      Widens = true;
    } else {
      return false;
    }
  }
  if (!Stores.empty() || (Widens && Kind > Instruction::OtherOpsEnd))
    return false;
  Result.IsExact &= Start.getType()->isIntegerTy();
  Reduced.insert(Chain.begin(), Chain.end());
  return true;
}

bool Judge::checkCall(const CallBase &Call) {
  Effect Does = Body.effectOf(Call);
  StringRef Symbol = calleeName(Call);
  Symbol.consume_front(NamesakePrefix);
  std::string Name = sourceName(Symbol);
  if (Does == Effect::Asks ||
      (Symbol.starts_with("omp_get_") && !Symbol.starts_with("omp_get_wt")))
    return refuse(Call,
                  "the result may depend on thread ids or the team's size: it "
                  "calls " +
                      Name,
                  "index by the iteration instead");
  // A construct's own check follows its recursive calls, and a host has more
  // stack than a device.
  if (Does == Effect::Linked || (Does == Effect::Body && !ForDevice))
    return refuse(Call, "it calls " + Name + ", which the check cannot follow",
                  harmlessRemedy(Name));
  if (any_of(drop_begin(Body.Calls.calledOperands(Call, &Body.Copier)),
             [&](const Use *Given) {
               const GlobalValue *Callback = Body.Copier.original(*Given);
               return !Callback->isDeclaration() && Symbol != "__cxa_throw";
             }))
    return refuse(Call, "it hands a function to " + Name);
  if (Body.Doomed.contains(Call.getParent()))
    return !dependsOnTeam(Does) ||
           refuse(Call, "its threads work together on the way to an exit");
  if ((Does == Effect::Acquires || Does == Effect::Releases) &&
      !isKmpCall(Symbol))
    return refuse(Call, "it takes a lock by hand", "use a critical section");
  bool IsPure = Call.onlyReadsMemory() || Symbol.starts_with("llvm.") ||
                Symbol.starts_with("omp_") || Symbol.starts_with("__mul") ||
                Symbol.starts_with("__div");
  if (HeedsErrno && !IsPure && Does >= Effect::Computes &&
      Does < Effect::Harmless)
    return refuse(Call,
                  "it calls " + Name + ", which may set its thread's errno",
                  isMathOfC(Symbol) ? "compile with -fno-math-errno" : "");
  // A vectorised loop may use another routine than its remainder does.
  Result.IsExact &=
      Does < Effect::Harmless && !isa<ConstrainedFPIntrinsic>(Call) &&
      (classify(Call) != Operation::Math || builtinName(Symbol) == "sqrt");
  return true;
}

/// A variable that outlives an iteration may only be read there.
bool Judge::checkPrivate(const AllocaInst &Variable) {
  auto Size = Variable.getAllocationSize(Variable.getModule()->getDataLayout());
  if (!Size || Size->isScalable() ||
      Body.Loops.getLoopFor(Variable.getParent()) ||
      ((StackBytes += Size->getFixedValue()) > MostStackBytes && !ForDevice))
    return refuse(*cast<Instruction>(*Variable.user_begin()),
                  "its private arrays may not fit another thread's stack");
  SmallVector<const User *> Starts;
  copy_if(Variable.users(), std::back_inserter(Starts), [](const User *U) {
    return match(U, m_Intrinsic<Intrinsic::lifetime_start>());
  });
  if (!Starts.empty() &&
      all_of(Starts, [&](auto *U) { return constructOf(U); }))
    return true;
  SmallVector<const Use *> Accesses = accessesTo(Variable);
  if (const Instruction *Set =
          endOfInitialiser(Accesses, Size->getFixedValue(), Body.Tree))
    if (constructOf(Set) && all_of(Accesses, [&](const Use *U) {
          auto *I = cast<Instruction>(U->getUser());
          return constructOf(I) == constructOf(Set) &&
                 (Body.Tree.dominates(Set, I) ||
                  (writes(*U) && I->getParent() == Set->getParent()));
        }))
      return true;
  for (const Use *U : Accesses)
    if (auto *I = cast<Instruction>(U->getUser());
        writes(*U) ? constructOf(I) != nullptr
                   : !isa<LoadInst, MemTransferInst>(I))
      return refuseCarried(*I);
  return true;
}

bool Judge::check(Instruction &I) {
  const BasicBlock *Construct = constructOf(&I);
  Result.UsesFloats |=
      any_of(I.operands(),
             [](const Value *V) { return V->getType()->isFPOrFPVectorTy(); }) ||
      isa<SIToFPInst, UIToFPInst>(I);
  Result.IsExact &= !isa<FPMathOperator>(I) || !I.getFastMathFlags().any();
  if (isa<CallBase>(I) && !checkCall(cast<CallBase>(I)))
    return false;
  if (auto *Variable = dyn_cast<AllocaInst>(&I))
    return Variable->use_empty() || checkPrivate(*Variable);
  const SharedLoop *L = Body.sharedLoopOf(I.getParent());
  bool IsCarried = L && isa<PHINode>(I) && Construct == I.getParent();
  if (IsCarried && &I != L->Counter && !Reduced.contains(&I) &&
      !all_of(I.users(), [&](const User *U) { return readsLast(U, I); }) &&
      !isReduction(cast<PHINode>(I)))
    return refuseCarried(*L->Marker);
  if (Reduced.contains(&I) || Body.Doomed.contains(I.getParent()))
    return true;

  // Code that every thread runs must not use a value that only one computed.
  if (any_of(I.users(), [&](const User *U) {
        bool Fails = Body.Doomed.contains(cast<Instruction>(U)->getParent());
        return isLoopMarker(I)
                   ? !isa<PHINode>(U) && !calleeName(*cast<Instruction>(U))
                                              .starts_with("pydevmap.last")
                   : Construct && constructOf(U) != Construct &&
                         !readsLast(U, I) && !Fails;
      }))
    return refuseCarried(I);
  if (auto *Phi = dyn_cast<PHINode>(&I);
      Phi && !Construct && any_of(Phi->blocks(), [&](const BasicBlock *From) {
        return Constructs.count(From);
      }))
    return refuseCarried(I);
  Effect Does = Body.effectOf(I);
  const Value *Written = isa<StoreInst>(I)      ? I.getOperand(1)
                         : isa<MemIntrinsic>(I) ? I.getOperand(0)
                                                : nullptr;
  bool IsRepeatable = Written
                          ? isa<AllocaInst>(getUnderlyingObject(Written))
                          : !I.mayWriteToMemory() || Does == Effect::Harmless ||
                                (isa<CallBase>(I) && Does < Effect::Asks);
  return Construct || IsRepeatable ||
         refuse(I,
                "every thread repeats an effect outside any worksharing loop, "
                "so the result may depend on the thread count",
                "put it in a single block or a reduction clause");
}

Plainness Judge::run() {
  for (const SharedLoop &L : Body.Shared)
    for (const BasicBlock *Block : L.Loop->blocks())
      Constructs[Block] = L.Loop->getHeader();
  for (BasicBlock *Block : Body.Order)
    for (Instruction &I : *Block)
      if (Body.effectOf(I) == Effect::Elects)
        findElected(cast<CallBase>(I));
      else if (Body.effectOf(I) == Effect::Shares &&
               !all_of(I.users(), [&](const User *U) {
                 return !isa<PHINode>(U) ||
                        any_of(Body.Shared, [&](const SharedLoop &L) {
                          return L.Counter == U && L.Marker == &I;
                        });
               }))
        refuse(I, "its loop is not in a form that the check knows");
  for (BasicBlock *Block : Body.Order)
    for (Instruction &I : *Block)
      if (Result.Refused || !check(I))
        return Result;
  return Result;
}

} // namespace

Plainness judgePlainness(const RegionBody &Body, RunsOn Place) {
  return Judge(Body, Place).run();
}

} // namespace pydevmap
