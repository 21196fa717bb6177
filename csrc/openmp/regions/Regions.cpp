//===- Regions.cpp - Find a module's parallel regions ---------------------===//

#include "openmp/regions/Regions.h"
#include "ir/Operation.h"
#include "openmp/regions/Worksharing.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {
namespace {

using ClausesByFork = DenseMap<const Instruction *, std::vector<CallBase *>>;

/// With an if clause, the push and the fork are in different blocks.
ClausesByFork findClauses(Module &M) {
  ClausesByFork Clauses;
  for (Function &F : M)
    for (User *U : F.users()) {
      auto *Push = dyn_cast<CallBase>(U);
      if (!Push || !is_contained({Kmp::PushThreads, Kmp::PushBinding},
                                 kmpCall(F.getName())))
        break;
      SmallVector<Instruction *> Pending = {Push};
      SmallPtrSet<BasicBlock *, 8> Seen;
      while (!Pending.empty()) {
        Instruction *I = Pending.pop_back_val();
        if (kmpCall(*I) == Kmp::Fork)
          Clauses[I].push_back(Push);
        else if (kmpCall(*I) == Kmp::Serialize || kmpCall(*I) == Kmp::ForkIf)
          continue;
        else if (!I->isTerminator())
          Pending.push_back(I->getNextNode());
        else
          for (BasicBlock *Next : successors(I))
            if (Seen.insert(Next).second)
              Pending.push_back(&Next->front());
      }
    }
  return Clauses;
}

class RegionFinder {
public:
  RegionFinder(const Dialect &Language, Module &M, std::vector<Kernel> &Found)
      : Language(Language), Found(Found), Clauses(findClauses(M)) {}

  void searchOwner(Function &F) {
    unsigned Ordinal = 0;
    forEachCall(F, Searched, [&](CallBase &Call) {
      if (kmpCall(Call) == Kmp::Fork && Call.arg_size() > ForkBodyOperand)
        addFork(Call, F, Ordinal);
    });
  }

private:
  void addFork(CallBase &Fork, const Function &Owner, unsigned &Ordinal) {
    auto *Body = dyn_cast<Function>(
        Fork.getArgOperand(ForkBodyOperand)->stripPointerCasts());
    if (!Body || Body->isDeclaration())
      return;
    auto [Place, IsNew] = Places.try_emplace(Body, Found.size());
    if (IsNew)
      Found.push_back(Kernel(Language, *Body, Owner, Ordinal++));
    Kernel &K = Found[Place->second];
    K.Forks.push_back(&Fork);
    K.locate(Fork.getDebugLoc().get());
    append_range(K.Clauses, Clauses.lookup(&Fork));
  }

  const Dialect &Language;
  std::vector<Kernel> &Found;
  const ClausesByFork Clauses;
  SmallPtrSet<const Function *, 32> Searched;
  DenseMap<const Function *, size_t> Places;
};

} // namespace

void forEachCall(Function &F, SmallPtrSetImpl<const Function *> &Seen,
                 function_ref<void(CallBase &)> Visit) {
  if (!Seen.insert(&F).second)
    return;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallBase>(&I)) {
      Visit(*Call);
      for (Value *Operand : Call->operands())
        if (auto *Inner = dyn_cast<Function>(Operand);
            Inner && isOutlined(*Inner))
          forEachCall(*Inner, Seen, Visit);
    }
}

bool isOutlined(const Function &F) {
  StringRef Name = F.getName();
  return Name.contains(".omp_") || Name.starts_with("__omp_") ||
         Name.starts_with("__captured_stmt") || Name.contains("..omp_par");
}

/// Tests F, and then each function that F was outlined from.
static bool anyAround(const Function &F,
                      function_ref<bool(const Function &)> Test) {
  SmallSetVector<const Function *, 8> Around;
  Around.insert(&F);
  for (size_t Next = 0; Next < Around.size(); ++Next) {
    const Function *Inner = Around[Next];
    if (Test(*Inner))
      return true;
    if (isOutlined(*Inner))
      for (const User *U : Inner->users())
        if (auto *Call = dyn_cast<CallBase>(U))
          Around.insert(Call->getFunction());
  }
  return false;
}

bool isWithin(const Function &F, StringRef Marker) {
  return anyAround(
      F, [&](const Function &Each) { return Each.getName().contains(Marker); });
}

bool isInTeams(const Function &F) {
  return anyAround(F, [](const Function &Each) {
    return isOutlined(Each) && any_of(Each.users(), [](const User *U) {
             return isa<CallBase>(U) &&
                    kmpCall(*cast<CallBase>(U)) == Kmp::ForkTeams;
           });
  });
}

void findRegions(const Dialect &Language, Module &M,
                 std::vector<Kernel> &Found) {
  // The device's copy of a target construct is not ours to change.
  if (!M.getFunction(symbolOf(Kmp::Fork)) || M.getModuleFlag("openmp-device"))
    return;
  RegionFinder Finder(Language, M, Found);
  // The second round finds outlined functions that no call names.
  for (bool Outlined : {false, true})
    for (Function &F : M)
      if (isOutlined(F) == Outlined)
        Finder.searchOwner(F);
}

} // namespace pydevmap
