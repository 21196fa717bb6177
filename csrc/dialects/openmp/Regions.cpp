//===- Regions.cpp - Find a module's parallel regions ---------------------===//

#include "dialects/openmp/Regions.h"
#include "dialects/openmp/Worksharing.h"
#include "ir/Operation.h"

#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// Tells the functions that clang makes for directives from the programmer's.
bool isOutlined(const Function &F) {
  StringRef Name = F.getName();
  return Name.contains(".omp_") || Name.starts_with("__omp_") ||
         Name.starts_with("__captured_stmt") || Name.contains("..omp_par");
}

/// The forks that a num_threads clause governs. With an if clause, the push
/// and the fork are in different blocks.
SmallPtrSet<const Instruction *, 8> forksWithClause(Module &M) {
  SmallPtrSet<const Instruction *, 8> Forks;
  SmallVector<Instruction *> Pending;
  for (Function &F : M)
    if (F.getName().starts_with("__kmpc_push_num_threads"))
      for (User *U : F.users())
        if (auto *Push = dyn_cast<CallBase>(U))
          Pending.push_back(Push);
  SmallPtrSet<BasicBlock *, 8> Seen;
  while (!Pending.empty()) {
    Instruction *I = Pending.pop_back_val();
    StringRef Callee = calleeName(*I);
    if (Callee == ForkCall)
      Forks.insert(I);
    else if (Callee == "__kmpc_serialized_parallel")
      continue;
    else if (!I->isTerminator())
      Pending.push_back(I->getNextNode());
    else
      for (BasicBlock *Next : successors(I))
        if (Seen.insert(Next).second)
          Pending.push_back(&Next->front());
  }
  return Forks;
}

/// Threadprivate data outlives a region only while every region keeps the same
/// team, so one such variable protects the whole file.
bool hasThreadprivateData(const Module &M) {
  return M.getFunction("__kmpc_threadprivate_cached") ||
         any_of(M.globals(), [](const GlobalVariable &G) {
           return G.isThreadLocal() && !G.use_empty();
         });
}

/// The functions that reach a query of the thread's id, each with that query.
/// A canonical region would not show one in a task or an exception handler.
DenseMap<const Value *, StringRef> functionsUsingThreadIds(const Module &M) {
  DenseMap<const Value *, StringRef> Queries;
  for (StringRef Query :
       {"omp_get_thread_num", "omp_get_ancestor_thread_num"}) {
    SmallVector<const Value *> Pending = {M.getFunction(Query)};
    while (!Pending.empty()) {
      const Value *Used = Pending.pop_back_val();
      if (!Used || !Queries.try_emplace(Used, Query).second)
        continue;
      for (const User *U : Used->users())
        if (auto *I = dyn_cast<Instruction>(U))
          Pending.push_back(I->getFunction());
        else if (isa<GlobalAlias>(U))
          Pending.push_back(U);
    }
  }
  return Queries;
}

class RegionFinder {
public:
  RegionFinder(const Dialect &Language, Module &M, std::vector<Kernel> &Found)
      : Language(Language), Found(Found), WithClause(forksWithClause(M)),
        Threadprivate(hasThreadprivateData(M)),
        IdQueries(functionsUsingThreadIds(M)) {}

  void searchOwner(Function &F) {
    unsigned Ordinal = 0;
    search(F, F, Ordinal);
  }

private:
  void search(Function &F, const Function &Owner, unsigned &Ordinal) {
    if (!Searched.insert(&F).second)
      return;
    for (Instruction &I : instructions(F)) {
      auto *Call = dyn_cast<CallBase>(&I);
      if (!Call)
        continue;
      if (calleeName(I) == ForkCall && Call->arg_size() > ForkBodyOperand)
        addFork(*Call, Owner, Ordinal);
      for (Value *Operand : Call->operands())
        if (auto *Inner = dyn_cast<Function>(Operand))
          if (isOutlined(*Inner))
            search(*Inner, Owner, Ordinal);
    }
  }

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
    if (const DILocation *At = Fork.getDebugLoc().get())
      K.locate(At->getFilename(), At->getLine());
    if (WithClause.contains(&Fork))
      K.Veto = "the region has a num_threads clause";
    else if (Threadprivate && !K.Veto)
      K.Veto = "the file uses threadprivate or thread-local data";
    else if (IdQueries.contains(Body) && !K.Veto)
      K.Veto =
          "the region depends on thread ids: it calls " + IdQueries[Body].str();
  }

  const Dialect &Language;
  std::vector<Kernel> &Found;
  SmallPtrSet<const Instruction *, 8> WithClause;
  bool Threadprivate;
  DenseMap<const Value *, StringRef> IdQueries;
  SmallPtrSet<const Function *, 32> Searched;
  DenseMap<const Function *, size_t> Places;
};

} // namespace

void findRegions(const Dialect &Language, Module &M,
                 std::vector<Kernel> &Found) {
  if (!M.getFunction(ForkCall))
    return;
  RegionFinder Finder(Language, M, Found);
  // The second round finds outlined functions that no call names.
  for (bool Outlined : {false, true})
    for (Function &F : M)
      if (isOutlined(F) == Outlined)
        Finder.searchOwner(F);
}

} // namespace pydevmap
