//===- Pmsis.cpp - Functions that pi_cl_team_fork runs on a team ----------===//
//
// Each core works out its own share from its number and the team's size. The
// function is read as a team of one runs it, and each outermost loop that
// starts from the core's number is taken for a worksharing loop. Nothing shows
// that the shares add up on any team, so decisions are only advice.
//
//===----------------------------------------------------------------------===//

#include "ir/Dialect.h"
#include "ir/Markers.h"
#include "ir/analysis/Analyses.h"
#include "ir/canonical/Flattener.h"
#include "machine/Machine.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr StringLiteral TeamFork = "pi_cl_team_fork", CoreId = "pi_core_id",
                        TeamSize = "pi_cl_team_nb_cores";
enum ForkOperand { ForkCores, ForkEntry, ForkArgument };
constexpr int64_t StaticBlocks = 34;

SmallVector<Instruction *> callsOf(StringRef Name, Function &F) {
  SmallVector<Instruction *> Calls;
  for (Instruction &I : instructions(F))
    if (calleeName(I) == Name && I.getType()->isIntegerTy())
      Calls.push_back(&I);
  return Calls;
}

/// The calls, and all that is computed from them.
SmallSetVector<Value *, 32> followers(ArrayRef<Instruction *> Calls) {
  SmallSetVector<Value *, 32> Found(Calls.begin(), Calls.end());
  for (unsigned Next = 0; Next < Found.size(); ++Next)
    for (User *U : Found[Next]->users())
      if (!isa<LoadInst>(U))
        Found.insert(U);
  return Found;
}

void markSharedLoops(const Loop &L,
                     const SmallSetVector<Value *, 32> &FollowsCore) {
  BasicBlock *Before = L.getLoopPredecessor();
  for (PHINode &Phi : L.getHeader()->phis()) {
    Value *First = Before ? Phi.getIncomingValueForBlock(Before) : nullptr;
    if (!Phi.getType()->isIntegerTy() || !FollowsCore.contains(First))
      continue;
    IRBuilder<> B(Before->getTerminator());
    Type *Counter = Phi.getType();
    FunctionCallee Marker = Before->getModule()->getOrInsertFunction(
        (LoopMarker + ".i" + Twine(Counter->getIntegerBitWidth())).str(),
        Counter, Counter, Counter, B.getInt32Ty(), Counter);
    CallInst *Start =
        B.CreateCall(Marker, {First, First, B.getInt32(StaticBlocks),
                              ConstantInt::get(Counter, 1)});
    Start->setOnlyAccessesInaccessibleMemory();
    Phi.setIncomingValueForBlock(Before, Start);
    return;
  }
  for (const Loop *Inner : L)
    markSharedLoops(*Inner, FollowsCore);
}

struct Pmsis final : Dialect {
  Pmsis() {
    Name = "pmsis";
    RunsAs = Execution::Team;
    Builtins = {{Operation::WorkItem, "pi_core_id", Role::ThreadId},
                {Operation::WorkItem, "pi_cl_team_nb_cores", Role::TeamSize},
                {Operation::Barrier, "pi_cl_team_barrier"},
                {Operation::Lock, "pi_cl_team_critical_enter"},
                {Operation::Runtime, "pi_cl_team_critical_exit pi_cl_dma_*"}};
  }

  /// A function's forks are numbered after its OpenMP regions, whose ids stay.
  void findKernels(Module &M, std::vector<Kernel> &Found) const override {
    if (!M.getFunction(TeamFork))
      return;
    for (Function &Owner : M) {
      std::string OwnerName = sourceName(Owner.getName());
      unsigned Ordinal =
          count_if(Found, [&](const Kernel &K) { return K.Name == OwnerName; });
      for (Instruction &I : instructions(Owner)) {
        auto *Fork = dyn_cast<CallBase>(&I);
        if (calleeName(I) != TeamFork || Fork->arg_size() <= ForkArgument)
          continue;
        auto *Entry = dyn_cast<Function>(
            Fork->getArgOperand(ForkEntry)->stripPointerCasts());
        if (!Entry || Entry->isDeclaration())
          continue;
        Kernel &K = Found.emplace_back(*this, *Entry, Owner, Ordinal++);
        K.Forks.push_back(Fork);
        K.locate(Fork->getDebugLoc().get());
      }
    }
  }

  SmallVector<Space> argumentSpaces(const Kernel &K) const override {
    return SmallVector<Space>(K.Entry->arg_size(), Space::Global);
  }

  void lower(Kernel &, Function &Copy, Flattener &Copier) const override {
    SmallVector<Instruction *> Ids = callsOf(CoreId, Copy),
                               Sizes = callsOf(TeamSize, Copy);
    if (Sizes.empty())
      return;
    DominatorTree Tree(Copy);
    auto FollowsCore = followers(Ids);
    LoopInfo Loops(Tree);
    for (const Loop *L : Loops)
      markSharedLoops(*L, FollowsCore);
    for (auto [Calls, Answer] : {std::pair(&Ids, 0), std::pair(&Sizes, 1)})
      for (Instruction *Call : *Calls) {
        Call->replaceAllUsesWith(ConstantInt::get(Call->getType(), Answer));
        Call->eraseFromParent();
      }
    Copier.simplify(Copy);
  }

  void describe(Kernel &K) const override {
    K.LacksFpu = machineOf(*K.Entry->getParent()).lacksFpu(*K.Entry);
    K.TakesOnlyAdvice = K.Canonical;
    // A function that tells cores apart but never asks how many there are needs
    // the fork's own count. Lowering leaves the core's number only in those.
    auto *Cores = dyn_cast<ConstantInt>(K.Forks[0]->getArgOperand(ForkCores));
    if (K.Canonical && Cores && Cores->getSExtValue() > 0 &&
        !callsOf(CoreId, *K.Canonical).empty())
      K.WrittenFor = Cores->getZExtValue();
  }

  void finishReading(Kernel &K, const Analyses &A) const override {
    const WorksharingLoop *Main = A.mainLoop();
    if (!Main) {
      K.Reading.Doubts.push_back("it has no loop that is shared out by "
                                 "pi_core_id and pi_cl_team_nb_cores");
      return;
    }
    for (const Loop *L : A.Nest.Loops.getLoopsInPreorder())
      if (Dependence Bound = A.Nominal.loop(L).Bound;
          Bound.OnData || (Bound.OnParameter && L != Main->Loop)) {
        K.Reading.Doubts.push_back("its work depends on more bounds than the "
                                   "iterations of one loop");
        break;
      }
    if (Dependence Bound = A.Nominal.loop(Main->Loop).Bound;
        !Bound.OnParameter && !Bound.OnData)
      K.Known["iterations"] = A.iterations();
  }
};

} // namespace

const Dialect *pmsis() {
  static const Pmsis Instance;
  return &Instance;
}

} // namespace pydevmap
