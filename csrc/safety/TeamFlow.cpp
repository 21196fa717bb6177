//===- TeamFlow.cpp - Follow the values that depend on the team -----------===//

#include "safety/TeamFlow.h"
#include "dialects/openmp/Worksharing.h"
#include "ir/Operation.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// The value with which Phi, in L's header, starts; null if there are several.
const Value *initialValue(const PHINode &Phi, const Loop &L) {
  const BasicBlock *Before = L.getLoopPredecessor();
  return Before ? Phi.getIncomingValueForBlock(Before) : nullptr;
}

/// Such a variable cannot be read before it is set: any iteration may be the
/// first of its thread, unless the program tests which one is.
bool startsUndefined(const PHINode &Phi, const Loop &L,
                     const RegionBody &Body) {
  SmallSetVector<const Instruction *, 4> Kept;
  Kept.insert(&Phi);
  for (unsigned Next = 0; Next < Kept.size(); ++Next)
    for (const User *U : Kept[Next]->users()) {
      auto *Choice = cast<Instruction>(U);
      if (!isa<PHINode, SelectInst>(Choice) || !L.contains(Choice) ||
          !Kept.insert(Choice))
        continue;
      const Instruction *Test = isa<SelectInst>(Choice)
                                    ? Choice
                                    : Body.Tree[Choice->getParent()]
                                          ->getIDom()
                                          ->getBlock()
                                          ->getTerminator();
      if (isa<SelectInst, BranchInst>(Test) &&
          Body.testsPosition(Test->getOperand(0)))
        return false;
    }
  SmallSetVector<const Value *, 4> Sources;
  Sources.insert(&Phi);
  Sources.insert(initialValue(Phi, L));
  for (unsigned Next = 1; Next < Sources.size(); ++Next)
    if (auto *Earlier = dyn_cast_or_null<PHINode>(Sources[Next]))
      Sources.insert(Earlier->op_begin(), Earlier->op_end());
    else if (!isa_and_nonnull<UndefValue>(Sources[Next]))
      return false;
  return true;
}

Operators asTruthValue(const Taint &Share) {
  bool All = Share.ShareOf & (Share.Bits == 1 ? AllTrue | BitAnd : AllTrue);
  return (All ? AllTrue | BitAnd : 0) |
         (Share.ShareOf & AnyTrue ? AnyTrue | BitOr : 0);
}

/// What is left of a share after I, if I converts it.
Taint converted(Taint Share, const Instruction &I) {
  const Value *From = I.getOperand(0);
  if (isa<ZExtInst>(I)) {
    Share.ShareOf &= ~(Least | Greatest);
  } else if (isa<TruncInst>(I)) {
    auto *Select = dyn_cast<SelectInst>(From);
    bool Fits =
        Select && all_of(drop_begin(Select->operands()), [&](const Value *V) {
          return isa<SExtInst, ZExtInst>(V) &&
                 cast<CastInst>(V)->getSrcTy() == I.getType();
        });
    bool IsBool = I.getType()->isIntegerTy(1);
    Share.ShareOf &= ~((Fits ? 0u : Extremes) |
                       (IsBool ? Sum | Product : AllTrue | AnyTrue));
  } else if (isTruthTest(&I)) {
    Share.ShareOf = asTruthValue(Share);
  } else if (!isa<SExtInst, FPExtInst, FPTruncInst, FreezeInst>(I)) {
    Share.ShareOf = 0;
  }
  return Share;
}

} // namespace

Taint &Taint::operator|=(const Taint &Other) {
  Causes |= Other.Causes;
  Source = Source ? Source : Other.Source;
  ShareOf = 0;
  return *this;
}

TeamFlow::TeamFlow(Subject &S, const PrivateMemory &Memory,
                   const DenseSet<const Instruction *> &Signals)
    : S(S), Memory(Memory), Signals(Signals), Contents(Memory.size()) {
  for (const SharedLoop &L : S.Body.Shared)
    for (const PHINode &Phi : L.Loop->getHeader()->phis())
      if (const Value *Start = initialValue(Phi, *L.Loop))
        Flags[&Phi] = flagOperators(Phi, Start);
  SmallVector<const Value *> Written;
  for (const BasicBlock *Block : S.Body.Order)
    for (const Instruction &I : *Block)
      if (!S.pieceOf(I) && isa<StoreInst, AtomicRMWInst>(I) &&
          Memory.outlivesRegion(I)) {
        Written.push_back(getUnderlyingObject(I.getOperand(isa<StoreInst>(I))));
        if (Update Merge = updateBy(I); Merge.By)
          Unfinished.insert(Merge.Old ? Merge.Old : &I);
      }
  for (const Instruction *Read : Signals)
    if (!S.pieceOf(*Read) && isa<LoadInst>(Read) &&
        any_of(Written,
               [&](const Value *Object) {
                 return areAlike(Object,
                                 getUnderlyingObject(Read->getOperand(0)));
               }) &&
        !Read->getType()->isPointerTy())
      Unfinished.insert(Read);

  while (std::exchange(Changed, false))
    for (const BasicBlock *Block : S.Body.Order)
      for (const Instruction &I : *Block) {
        if (!I.getType()->isVoidTy()) {
          Taint New = evaluate(I);
          auto [Known, IsNew] = Values.try_emplace(&I);
          Changed |= IsNew && isa<PHINode>(I);
          raise(Known->second, New);
        }
        noteWrite(I);
        if (I.isTerminator() && I.getNumSuccessors() > 1)
          noteBranch(I);
      }
}

/// Causes only grow and operators only shrink, so the analysis ends.
void TeamFlow::raise(Taint &Known, Taint New) {
  if (Known.dependsOnTeam()) {
    New.ShareOf &= Known.ShareOf;
    New.Bits = std::min(New.Bits, Known.Bits);
    New.Source = Known.Source;
  }
  New.Causes |= Known.Causes;
  Changed |= std::tie(New.Causes, New.ShareOf, New.Bits) !=
             std::tie(Known.Causes, Known.ShareOf, Known.Bits);
  Known = New;
}

Taint TeamFlow::seed(Taint::Cause Cause, const Instruction &Source) const {
  if (!S.Options.checks(Cause == Taint::Identity ? "identity" : "carried"))
    return {};
  return {Cause, &Source};
}

Taint TeamFlow::of(const Value *V, const Instruction &User) const {
  auto *I = dyn_cast<Instruction>(V);
  if (!I)
    return {};
  Taint Own = Values.lookup(I);
  const Piece *From = S.pieceOf(*I), *To = S.pieceOf(User);
  if (!From || From == To)
    return Own;
  const SharedLoop *L = From->Iterates;
  bool IsLoopVariable =
      L && isa<PHINode>(I) && I->getParent() == L->Loop->getHeader();
  if (L && To && To->Follows == L) {
    // Lastprivate: what the last iteration left.
    Taint Last = IsLoopVariable ? Taint() : Own;
    if (IsLoopVariable)
      for (const Use &U : I->operands())
        if (L->Loop->contains(cast<PHINode>(I)->getIncomingBlock(U)))
          Last |= of(U, *I);
    return Last |= {};
  }
  return IsLoopVariable && Own.dependsOnTeam()
             ? Own
             : Own |= seed(Taint::Carried, *I);
}

Taint TeamFlow::inputsOf(const Instruction &I) const {
  Taint All;
  for (const Value *Operand : I.operands())
    All |= of(Operand, I);
  for (unsigned Object : Memory.footprint(I).Reads)
    if (Object != SharedMemory) {
      All |= Contents[Object];
      if (Memory.readsLeftover(I, Object))
        All |= seed(Taint::Carried, I);
    }
  return All;
}

Taint TeamFlow::ofLoopVariable(const PHINode &Phi, const SharedLoop &L) const {
  Taint All;
  if (&Phi == L.Counter)
    return All;
  bool IsScratch = startsUndefined(Phi, *L.Loop, S.Body);
  Operators By = AnyOperator;
  const Instruction *Source = &Phi;
  for (const Use &U : Phi.operands()) {
    auto *Step = dyn_cast<Instruction>(U);
    bool IsStart = !L.Loop->contains(Phi.getIncomingBlock(U));
    if (!IsStart && Step && Step->getDebugLoc())
      Source = Step;
    if (!IsStart && Step && !Values.count(Step))
      continue;
    Taint In = of(U, Phi);
    if (!IsStart || !IsScratch)
      All |= In;
    All.Bits = std::min(All.Bits, In.Bits);
    if (In.dependsOnTeam())
      By &= IsStart || In.Root == &Phi ? In.ShareOf : 0;
    else
      By &= IsStart ? neutralFor(U) : isa<Constant>(U) ? Flags.lookup(&Phi) : 0;
  }
  if (IsScratch)
    return All;
  All |= seed(Taint::Carried, Source->getDebugLoc() ? *Source : *L.Marker);
  All.ShareOf = By;
  All.Root = &Phi;
  if (Phi.getType()->isIntegerTy())
    All.Bits = std::min(All.Bits, Phi.getType()->getIntegerBitWidth());
  return All;
}

/// For a phi or a select that chooses among Choices.
Taint TeamFlow::ofAlternatives(const Instruction &I,
                               User::const_op_range Choices) const {
  Taint All;
  Operators By = AnyOperator;
  bool InPiece = S.pieceOf(I), SetsFlag = false;
  for (const Value *V : Choices) {
    if (isa<UndefValue>(V) || (isa<Instruction>(V) && !Values.count(V)))
      continue;
    Taint In = of(V, I);
    All |= In;
    All.Bits = std::min(All.Bits, In.Bits);
    if (!In.dependsOnTeam()) {
      By &= !InPiece ? neutralFor(V) : isa<Constant>(V) ? AnyOperator : 0U;
      SetsFlag |= InPiece;
      continue;
    }
    By &= InPiece && All.Root && All.Root != In.Root ? 0 : In.ShareOf;
    All.Root = In.Root;
  }
  if (All.dependsOnTeam())
    All.ShareOf = By & (SetsFlag ? Flags.lookup(All.Root) : AnyOperator);
  return All;
}

/// A share stays one if an iteration combines it with a value of its own, or if
/// repeated code combines it with another share, or scales a sum.
Taint TeamFlow::ofArithmetic(const Instruction &I) const {
  Taint All = inputsOf(I);
  if (!All.dependsOnTeam())
    return All;
  auto Depends = [&](const Value *V) { return of(V, I).dependsOnTeam(); };
  bool InPiece = S.pieceOf(I);
  auto Continue = [&](Taint Share) {
    Share.Causes = All.Causes;
    if (I.getType()->isIntegerTy())
      Share.Bits = std::min(Share.Bits, I.getType()->getIntegerBitWidth());
    return Share;
  };
  if (isa<CastInst, CmpInst, FreezeInst>(I))
    return Depends(I.getOperand(0))
               ? Continue(converted(of(I.getOperand(0), I), I))
               : All;

  Combination Made = combinationOf(I);
  if (auto *Select = dyn_cast<SelectInst>(&I);
      Select && !Depends(Select->getCondition()) && !Made.By)
    return Continue(ofAlternatives(I, {I.op_begin() + 1, I.op_end()}));
  if (!InPiece && (Made.By == Product || I.getOpcode() == Instruction::FDiv))
    for (unsigned N = 0; N < (Made.By ? 2 : 1); ++N)
      if (Taint Share = of(I.getOperand(N), I);
          Share.ShareOf & Sum && !Depends(I.getOperand(!N))) {
        Share.ShareOf = Sum;
        return Continue(Share);
      }
  unsigned Shares = count_if(Made.Accumulators, Depends);
  if (!Shares || (InPiece && Shares > 1) || any_of(Made.Others, Depends))
    return All;
  Taint Share = of(*find_if(Made.Accumulators, Depends), I);
  Share.ShareOf &= Made.By;
  for (const Value *V : concat<const Value *>(Made.Accumulators, Made.Others))
    if (Taint In = of(V, I); In.dependsOnTeam()) {
      Share.ShareOf &= In.ShareOf;
      Share.Bits = std::min(Share.Bits, In.Bits);
    } else {
      Share.ShareOf &= InPiece ? AnyOperator : neutralFor(V);
      // A share that was reduced to a truth value has lost its other bits.
      bool IsTruth =
          V->getType()->isIntegerTy(1) ||
          (isa<ZExtInst>(V) && cast<CastInst>(V)->getSrcTy()->isIntegerTy(1));
      if (Share.Bits == 1 && !IsTruth)
        Share.ShareOf &= ~BitOr;
    }
  return Continue(Share);
}

Taint TeamFlow::evaluate(const Instruction &I) const {
  if (auto *Phi = dyn_cast<PHINode>(&I)) {
    const SharedLoop *L = S.Body.sharedLoopOf(I.getParent());
    Taint Chosen = L && L->Loop->getHeader() == I.getParent()
                       ? ofLoopVariable(*Phi, *L)
                       : ofAlternatives(I, I.operands());
    Taint Path = Joins.lookup(I.getParent());
    Chosen.Causes |= Path.Causes;
    return Path.dependsOnTeam() ? Chosen |= Path : Chosen;
  }
  Taint Own = I.mayReadFromMemory() ? inputsOf(I) : ofArithmetic(I);
  const Objects &Reads = Memory.footprint(I).Reads;
  if (isa<LoadInst>(I) && Own.dependsOnTeam() && !S.pieceOf(I) &&
      !of(I.getOperand(0), I).dependsOnTeam()) {
    Own.ShareOf = AnyOperator;
    for (unsigned Object : Reads)
      Own.ShareOf &=
          Contents[Object].dependsOnTeam() ? 0 : Memory.accumulates(Object);
    if (I.getType()->isIntegerTy())
      Own.Bits = I.getType()->getIntegerBitWidth();
  }
  // Only the loop's counter may use the marker: the runtime gives each thread
  // its own first iteration.
  if (Effect Does = S.effectOf(I);
      Does == Effect::Identifies || Does == Effect::Elects || isLoopMarker(I))
    Own |= seed(Does == Effect::Identifies || calleeName(I) == "__kmpc_masked"
                    ? Taint::Identity
                    : Taint::Carried,
                I);
  if (Unfinished.contains(&I))
    Own |= seed(Taint::Carried, I);
  if (Signals.contains(&I))
    Own.Causes |= Taint::Signal;
  return Own;
}

void TeamFlow::noteWrite(const Instruction &I) {
  for (unsigned Object : Memory.footprint(I).Writes) {
    if (Object == SharedMemory)
      continue;
    Taint Written = controlOf(I);
    if (Memory.accumulates(Object) && S.pieceOf(I)) {
      Written |= of(I.getOperand(isa<StoreInst>(I)), I);
      for (const Value *Operand : updateBy(I).Operands)
        Written |= of(Operand, I);
    } else {
      Written |= inputsOf(I);
    }
    raise(Contents[Object], Written);
  }
}

/// Taints the blocks that the branch decides on, and the phis where its ways
/// meet.
void TeamFlow::noteBranch(const Instruction &Branch) {
  Taint Whole = isa<InvokeInst>(Branch) ? inputsOf(Branch)
                                        : of(Branch.getOperand(0), Branch);
  Whole.ShareOf = 0;
  if (!Whole.Causes)
    return;
  const BasicBlock *From = Branch.getParent();
  const auto *Meeting = S.Body.PostTree[From]->getIDom();
  const BasicBlock *End = Meeting ? Meeting->getBlock() : nullptr;
  raise(Joins[End], Whole);
  for (unsigned Side = 0; Side < Branch.getNumSuccessors(); ++Side) {
    // Which thread an election picks does not matter to the block that it runs.
    Taint Others;
    bool Elects = false;
    const BasicBlock *First = Branch.getSuccessor(Side);
    if (isa<BranchInst>(Branch) && S.pieceOf(First->front()) &&
        !S.pieceOf(Branch))
      for (Value *Term : impliedBy(Branch.getOperand(0), !Side)) {
        if (S.elects(Term, !Side))
          Elects = true;
        else if (impliedBy(Term, !Side).size() == 1)
          Others |= of(Term, Branch);
      }
    SmallSetVector<const BasicBlock *, 16> Reached;
    Reached.insert(First);
    for (unsigned Next = 0; Next < Reached.size(); ++Next) {
      const BasicBlock *Block = Reached[Next];
      if (Block == End)
        continue;
      bool IsOwn =
          S.Body.Tree.dominates(First, Block) && First->getSinglePredecessor();
      raise(Control[Block], Elects && IsOwn ? Others : Whole);
      if (!IsOwn)
        raise(Joins[Block], Whole);
      Reached.insert(succ_begin(Block), succ_end(Block));
    }
  }
}

} // namespace pydevmap
