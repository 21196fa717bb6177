//===- SerialCopy.cpp - A region's body as ordinary code ------------------===//

#include "knobs/threads/SerialCopy.h"
#include "dialects/openmp/Worksharing.h"
#include "ir/Operation.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IRBuilder.h"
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
  if (is_contained({"__kmpc_single", "__kmpc_master", "__kmpc_masked",
                    "omp_get_num_threads"},
                   Name))
    return 1;
  if (is_contained<StringRef>(
          {"omp_get_thread_num", "__kmpc_barrier", "__kmpc_end_single",
           "__kmpc_end_master", "__kmpc_end_masked", "__kmpc_copyprivate",
           "__kmpc_ordered", "__kmpc_end_ordered", ReductionMarker},
          Name) ||
      Name.starts_with("__kmpc_dispatch_fini") ||
      Name.starts_with("__kmpc_doacross_"))
    return 0;
  return std::nullopt;
}

/// The step past the only chunk may overflow, as it does with the runtime.
void allowStrideToWrap(const Instruction &Init) {
  constexpr unsigned StrideOperand = 6;
  for (User *Load : Init.getOperand(StrideOperand)->users())
    if (isa<LoadInst>(Load))
      for (User *Step : Load->users())
        cast<Instruction>(Step)->dropPoisonGeneratingFlags();
}

void removeRuntimeCalls(Function &F) {
  for (const Instruction &I : instructions(F))
    if (calleeName(I).starts_with("__kmpc_for_static_init_"))
      allowStrideToWrap(I);
  dropParallelMarks(F);
  lowerWorksharing(F);
  for (BasicBlock &Block : F)
    if (answerAlone(calleeName(*Block.getTerminator())))
      changeToCall(cast<InvokeInst>(Block.getTerminator()));
  SmallPtrSet<Function *, 4> Markers;
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    StringRef Name = calleeName(I);
    if (Name.starts_with("__kmpc_critical") || Name == "__kmpc_end_critical") {
      // Other teams' threads may use the same lock.
      IRBuilder<> B(&I);
      Value *Location = I.getOperand(0);
      I.setOperand(1, B.CreateCall(F.getParent()->getOrInsertFunction(
                                       "__kmpc_global_thread_num",
                                       B.getInt32Ty(), Location->getType()),
                                   Location));
    }
    std::optional<int> Answer = answerAlone(Name);
    if (!Answer && !isLoopMarker(I))
      continue;
    auto *Call = cast<CallInst>(&I);
    if (Name.starts_with("pydevmap."))
      Markers.insert(Call->getCalledFunction());
    if (!Call->use_empty())
      Call->replaceAllUsesWith(Answer
                                   ? ConstantInt::get(Call->getType(), *Answer)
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
  Function &copy(Function &F) {
    ValueToValueMapTy Map;
    Function *Copy = CloneFunction(&F, Map);
    Copy->setName(F.getName() + ".serial");
    Copy->setComdat(nullptr);
    Copy->setLinkage(GlobalValue::InternalLinkage);
    Copies[&F] = Copy;
    removeRuntimeCalls(*Copy);
    for (Instruction &I : instructions(Copy))
      if (Function *Callee = calleeOf(I); Callee && bindsToTeam(*Callee))
        cast<CallBase>(I).setCalledOperand(
            Copies.count(Callee) ? Copies[Callee] : &copy(*Callee));
    return *Copy;
  }

private:
  static Function *calleeOf(const Instruction &I) {
    auto *Call = dyn_cast<CallBase>(&I);
    return Call ? dyn_cast<Function>(
                      Call->getCalledOperand()->stripPointerCastsAndAliases())
                : nullptr;
  }

  /// Whether F reaches a construct or a query that would bind to the caller's
  /// team. One that forks is declared harmless or cannot run, and is left.
  bool bindsToTeam(Function &F) {
    if (F.isDeclaration() || F.isInterposable() ||
        !Binds.try_emplace(&F, false).second)
      return Binds.lookup(&F);
    bool Found = false;
    for (const Instruction &I : instructions(F)) {
      StringRef Name = calleeName(I);
      if (Name == ForkCall || Name == "__kmpc_serialized_parallel" ||
          Name.starts_with("__kmpc_omp_task"))
        return false;
      Found = Found || answerAlone(Name) ||
              Name.starts_with("__kmpc_for_static_") ||
              Name.starts_with("__kmpc_dispatch_") ||
              (calleeOf(I) && bindsToTeam(*calleeOf(I)));
    }
    return Binds[&F] = Found;
  }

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

Function &makeSerialCopy(Function &Body) { return Copier().copy(Body); }

} // namespace pydevmap
