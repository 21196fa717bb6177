//===- SerialCopy.cpp - A region's body as ordinary code ------------------===//

#include "openmp/patch/SerialCopy.h"
#include "ir/Operation.h"
#include "openmp/calls/Calls.h"
#include "openmp/regions/Worksharing.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr StringLiteral ParallelMark = "llvm.loop.parallel_accesses";

/// What a call returns in a team of one, for those that then do nothing else.
std::optional<int> answerAlone(StringRef Name) {
  std::optional<Effect> Does = effectByName(Name);
  if (!Does || !dependsOnTeam(*Does) || Does == Effect::Shares ||
      Does == Effect::Asks)
    return std::nullopt;
  return Does == Effect::Elects;
}

/// The step past the only chunk may overflow, as it does with the runtime.
void allowStrideToWrap(const Instruction &Init) {
  constexpr unsigned StrideOperand = 6;
  for (User *Load : Init.getOperand(StrideOperand)->users())
    if (isa<LoadInst>(Load))
      for (User *Step : Load->users())
        cast<Instruction>(Step)->dropPoisonGeneratingFlags();
}

void removeRuntimeCalls(Function &F, bool HidesStart) {
  for (const Instruction &I : instructions(F))
    if (kmpCall(I) == Kmp::StaticInit)
      allowStrideToWrap(I);
  dropParallelMarks(F);
  lowerWorksharing(F);
  for (BasicBlock &Block : F)
    if (answerAlone(calleeName(*Block.getTerminator())))
      changeToCall(cast<InvokeInst>(Block.getTerminator()));
  SmallPtrSet<Function *, 4> Markers;
  Value *Thread = nullptr;
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    StringRef Name = calleeName(I);
    if (is_contained({Kmp::Critical, Kmp::CriticalWithHint, Kmp::EndCritical},
                     kmpCall(Name))) {
      // Other teams' threads may use the same lock.
      IRBuilder<> B(&F.getEntryBlock().front());
      Value *Location = I.getOperand(0);
      if (!Thread)
        Thread = B.CreateCall(F.getParent()->getOrInsertFunction(
                                  symbolOf(Kmp::ThreadNumber), B.getInt32Ty(),
                                  Location->getType()),
                              Constant::getNullValue(Location->getType()));
      I.setOperand(1, Thread);
    }
    std::optional<int> Answer = answerAlone(Name);
    if (!Answer && !isLoopMarker(I))
      continue;
    auto *Call = cast<CallInst>(&I);
    if (Name.starts_with("pydevmap."))
      Markers.insert(Call->getCalledFunction());
    IRBuilder<> B(Call);
    if (!Call->use_empty())
      Call->replaceAllUsesWith(
          Answer       ? ConstantInt::get(Call->getType(), *Answer)
          : HidesStart ? hideValue(B, Call->getArgOperand(MarkerFirst))
                       : Call->getArgOperand(MarkerFirst));
    Call->eraseFromParent();
  }
  for (Function *Marker : Markers)
    Marker->eraseFromParent();
  // Drops the atomic twin of each reduction, also at -O0.
  removeUnreachableBlocks(F);
}

class Copier {
public:
  explicit Copier(bool HidesStart) : HidesStart(HidesStart) {}

  Function &copy(Function &F) {
    ValueToValueMapTy Map;
    Function *Copy = CloneFunction(&F, Map);
    Copy->setName(F.getName() + ".serial");
    makeLocal(*Copy);
    Copies[&F] = Copy;
    removeRuntimeCalls(*Copy, HidesStart);
    for (Instruction &I : instructions(Copy))
      if (Function *Callee = calleeOf(I); Callee && bindsToTeam(*Callee))
        cast<CallBase>(I).setCalledOperand(
            Copies.count(Callee) ? Copies[Callee] : &copy(*Callee));
    return *Copy;
  }

private:
  static Function *calleeOf(const Instruction &I) {
    auto *Call = dyn_cast<CallBase>(&I);
    return Call ? functionBehind(*Call->getCalledOperand()) : nullptr;
  }

  /// Whether F reaches a construct that would bind to the caller's
  /// team. One that forks is declared harmless or cannot run, and is left.
  bool bindsToTeam(Function &F) {
    if (F.isDeclaration() || F.isInterposable() ||
        !Binds.try_emplace(&F, false).second)
      return Binds.lookup(&F);
    bool Found = false;
    for (const Instruction &I : instructions(F)) {
      StringRef Name = calleeName(I);
      if (kmpCall(Name) == Kmp::Fork || kmpCall(Name) == Kmp::Serialize ||
          effectByName(Name) == Effect::Tasks)
        return false;
      Found = Found ||
              dependsOnTeam(effectByName(Name).value_or(Effect::None)) ||
              (calleeOf(I) && bindsToTeam(*calleeOf(I)));
    }
    return Binds[&F] = Found;
  }

  const bool HidesStart;
  DenseMap<Function *, Function *> Copies;
  DenseMap<Function *, bool> Binds;
};

} // namespace

void dropParallelMarks(Function &F) {
  for (BasicBlock &Block : F) {
    Instruction *Back = Block.getTerminator();
    MDNode *Loop = Back->getMetadata(LLVMContext::MD_loop);
    if (Loop && findOptionMDForLoopID(Loop, ParallelMark) &&
        !findOptionMDForLoopID(Loop, "llvm.loop.vectorize.enable"))
      Back->setMetadata(LLVMContext::MD_loop,
                        makePostTransformationMetadata(F.getContext(), Loop,
                                                       {ParallelMark}, {}));
  }
}

void makeLocal(Function &Copy) {
  Copy.setComdat(nullptr);
  Copy.setLinkage(GlobalValue::InternalLinkage);
}

Function &makeSerialCopy(Function &Body, bool HidesStart) {
  Function &Copy = Copier(HidesStart).copy(Body);
  // Its private arrays must not become part of its caller's frame.
  Copy.removeFnAttr(Attribute::AlwaysInline);
  Copy.addFnAttr(Attribute::NoInline);
  return Copy;
}

Value *hideValue(IRBuilderBase &B, Value *V) {
  CallInst *Same = B.CreateCall(
      InlineAsm::get(FunctionType::get(V->getType(), V->getType(), false), "",
                     "=r,0", /*hasSideEffects=*/false),
      V);
  Same->setDoesNotAccessMemory();
  return Same;
}

} // namespace pydevmap
