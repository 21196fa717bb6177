//===- OneTeam.cpp - A target construct as one flat team ------------------===//

#include "openmp/target/OneTeam.h"
#include "ir/Operation.h"
#include "openmp/regions/Regions.h"
#include "openmp/regions/Worksharing.h"
#include "openmp/target/Launch.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace pydevmap {
namespace {

using namespace PatternMatch;

constexpr unsigned ScheduleOperand = 2, FirstOperand = 4;
/// From libomp's sched_type.
constexpr uint64_t DistributeChunks = 91, Distribute = 92;

bool isDistribute(const Value *Schedule) {
  return match(Schedule, m_CombineOr(m_SpecificInt(DistributeChunks),
                                     m_SpecificInt(Distribute)));
}

/// Whether I is the fork of `distribute parallel for`, which is given its
/// team's part of the loop.
bool continuesDistribute(const Instruction &I) {
  Value *Slot;
  return kmpCall(I) == Kmp::Fork &&
         cast<CallBase>(I).arg_size() > ForkBodyOperand + 1 &&
         match(I.getOperand(ForkBodyOperand + 1),
               m_ZExtOrSExtOrSelf(m_Load(m_Value(Slot)))) &&
         any_of(Slot->users(), [&](const User *U) {
           return startsDistribute(U) && U->getOperand(FirstOperand) == Slot;
         });
}

/// Whether the loops in F are what the whole construct shares out.
bool holdsOutermostLoops(const Function &F) {
  unsigned Regions = 0;
  for (const Function *Inner = &F; isOutlined(*Inner);) {
    auto Starts =
        find_if(Inner->users(), [](const User *U) { return isa<CallBase>(U); });
    if (Starts == Inner->user_end())
      return false;
    auto &Call = *cast<CallBase>(*Starts);
    if (kmpCall(Call) == Kmp::ForkTeams || continuesDistribute(Call))
      return !Regions;
    Regions += kmpCall(Call) == Kmp::Fork;
    if (Inner->getName().starts_with("__omp_offloading_") &&
        !Inner->getName().contains(".") &&
        !Inner->getName().ends_with("_debug__"))
      return Regions == 1;
    if (Inner == Call.getFunction())
      return false;
    Inner = Call.getFunction();
  }
  return false;
}

void callInPlaceOfFork(CallInst &Fork, Function &Body) {
  IRBuilder<> B(&Fork.getFunction()->getEntryBlock().front());
  Value *Thread = B.CreateAlloca(B.getInt32Ty());
  B.CreateStore(B.getInt32(0), Thread);
  SmallVector<Value *> Arguments(FirstCapturedParameter, Thread);
  append_range(Arguments, drop_begin(Fork.args(), ForkBodyOperand + 1));
  if (!equal(map_range(Arguments, std::mem_fn(&Value::getType)),
             Body.getFunctionType()->params()))
    return;
  B.SetInsertPoint(&Fork);
  B.CreateCall(&Body, Arguments);
  Fork.eraseFromParent();
}

} // namespace

bool startsDistribute(const Value *V) {
  auto *Call = dyn_cast<CallBase>(V);
  return Call && kmpCall(*Call) == Kmp::StaticInit &&
         Call->arg_size() > FirstOperand &&
         isDistribute(Call->getArgOperand(ScheduleOperand));
}

bool sharesOnlyAmongTeams(Function &HostVersion) {
  CallBase *Teams = teamsOf(HostVersion);
  if (!Teams)
    return false;
  const Function &Body = codeOf(*forkedBy(*Teams));
  return none_of(instructions(Body), continuesDistribute) &&
         any_of(instructions(Body),
                [](const Instruction &I) { return startsDistribute(&I); });
}

bool getsOneTeam(Function &HostVersion) {
  constexpr unsigned TeamsOperand = 2;
  return !teamsOf(HostVersion) ||
         any_of(instructions(codeOf(HostVersion)), [](const Instruction &I) {
           return calleeName(I) == "__kmpc_push_num_teams" &&
                  match(I.getOperand(TeamsOperand), m_One());
         });
}

void lowerToOneTeam(const Function &Source, Function &Copy) {
  bool KeepsLoops = holdsOutermostLoops(Source) &&
                    none_of(instructions(Source), continuesDistribute);
  lowerWorksharingExactly(Copy);
  for (Instruction &I : make_early_inc_range(instructions(Copy))) {
    StringRef Name = calleeName(I);
    if (!isa<CallInst>(I))
      continue;
    if (Function *Body = forkedBy(I)) {
      callInPlaceOfFork(cast<CallInst>(I), *Body);
      continue;
    }
    bool IsOfTeam = isLoopMarker(I) || Name == "pydevmap.last" ||
                    kmpCall(Name) == Kmp::Barrier || Name == ReductionMarker;
    if (!passesClause(kmpCall(Name)) && (KeepsLoops || !IsOfTeam))
      continue;
    if (!I.use_empty())
      I.replaceAllUsesWith(isLoopMarker(I) ? I.getOperand(MarkerFirst)
                                           : ConstantInt::get(I.getType(), 1));
    I.eraseFromParent();
  }
}

} // namespace pydevmap
