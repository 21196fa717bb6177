//===- Pace.cpp - Let a fork choose its threads at each call --------------===//

#include "openmp/patch/Pace.h"

#include "openmp/patch/Exports.h"
#include "openmp/patch/ForkPatch.h"
#include "openmp/patch/Polls.h"
#include "runtime/CallRuntime.h"
#include "runtime/pacing.h"

#include "llvm/IR/Module.h"
#include "llvm/Support/MD5.h"

using namespace llvm;

namespace pydevmap {

// The fork becomes this, around runtime/pacing.c:
//
//   if (cycles < site.tiny)
//     return body.serial(captures...);
//   threads = begin_call(&call, &site, ...);
//   if (threads == 1)
//     body.serial(captures...);
//   else if (threads != RunCarried || !carry_call(&call, body, captures)) {
//     limit_threads(threads, clause);
//     __kmpc_fork_call(body, captures...);
//   }
//   end_call(&call);

namespace {

/// Where nothing is known of the work, this only gives the clock a unit.
constexpr uint64_t UnknownCycles = 4096;

static_assert(offsetof(Call, Request.Work) == 0 &&
              offsetof(Site, Past.Tiny) == 0);

Value *addSite(Module &M) {
  Type *Words = ArrayType::get(Type::getInt64Ty(M.getContext()),
                               sizeof(Site) / sizeof(uint64_t));
  auto *Made = new GlobalVariable(
      M, Words, /*isConstant=*/false, GlobalValue::InternalLinkage,
      Constant::getNullValue(Words), "pydevmap.site");
  // Apart from the program's variables, which other threads write.
  Made->setAlignment(Align(64));
  return Made;
}

class Pacer : ForkPatch {
public:
  Pacer(const Kernel &K, CallBase &Fork)
      : ForkPatch(K, Fork), State(addSite(*Fork.getModule())) {}

  void pace(uint64_t ForkCycles, bool IsGuess, Value *Pinned);
  void log();

private:
  Value *atFork(Value *Term, uint64_t Otherwise);
  Value *abilities(Value *Guesses, bool MayGuess);
  Value *flag(Value *If, Ability Which) {
    return B.CreateSelect(If, B.getInt32(Which), B.getInt32(0));
  }

  Value *State;
};

Value *Pacer::atFork(Value *Term, uint64_t Otherwise) {
  return Term && Facts.Work.Demand ? emitAtFork(Term, Fork, *Facts.Copier)
                                   : B.getInt64(Otherwise);
}

Shares sharesOf(const RegionFacts &Facts) {
  const LoopShares &Found = Facts.Work.Shares;
  if (!Facts.canBeEvened() || Facts.IsEvened == false)
    return SharesFixed;
  return Found.IsDynamic     ? SharesDynamic
         : Facts.IsEvened    ? SharesEvened
         : Found.IsUnequal   ? SharesUnequal
         : Found.RestsOnData ? SharesUnknown
                             : SharesEqual;
}

Value *Pacer::abilities(Value *Guesses, bool MayGuess) {
  Value *Verdict = emitCalleesCheck(B, Facts.Reach);
  auto Is = [&](int32_t Kind) {
    return B.CreateICmpEQ(Verdict, B.getInt32(Kind));
  };
  uint32_t Replayed = Facts.Replays ? Replays : 0;
  Value *Ways = B.CreateSelect(
      Is(CalleesKnown), B.getInt32(Replayed | (Facts.Resizes ? Resizes : 0)),
      B.CreateSelect(Is(CalleesGuarded),
                     B.getInt32(bindsThreads() ? 0 : Replayed | IsGuarded),
                     B.getInt32(0)));
  return B.CreateOr(
      {Ways, flag(Guesses, IsGuess),
       MayGuess && Facts.Replays && !isOptimisedAtLink(*Fork.getModule())
           ? flag(planPolls(B, *K.Entry), IsPolled)
           : B.getInt32(0),
       B.getInt32(sharesOf(Facts) * SharesUnit |
                  (Facts.UsesFloats ? UsesFloats : 0) |
                  (bindsThreads() ? BindsThreads : 0))});
}

void Pacer::pace(uint64_t ForkCycles, bool IsGuess, Value *Pinned) {
  const RegionWork &Work = Facts.Work;
  if (Facts.Resizes)
    prepareForSmallerTeam();
  splitAfterFork();
  Value *Guesses =
      IsGuess || !Work.OnlyIf
          ? B.getInt1(IsGuess)
          : B.CreateNot(emitAtFork(Work.OnlyIf, Fork, *Facts.Copier));
  Value *Operations =
      B.CreateUDiv(atFork(Work.Operations, UnknownCycles * OperationParts),
                   B.getInt64(OperationParts));
  Value *Bytes = atFork(Work.Bytes, 0);
  bool MayPinOne =
      !isa<Constant>(Pinned) || cast<Constant>(Pinned)->isOneValue();
  if (Facts.Resizes && (!IsGuess || MayPinOne)) {
    LoadInst *Tiny = B.CreateAlignedLoad(B.getInt64Ty(), State, Align(8));
    Tiny->setAtomic(AtomicOrdering::Monotonic);
    Value *Cycles = B.CreateAdd(
        Operations, B.CreateUDiv(Bytes, B.getInt64(CopiedBytesACycle)));
    Value *IsAlone =
        B.CreateAnd({B.CreateICmpULT(Cycles, Tiny), B.CreateNot(Guesses),
                     B.CreateIsNull(Pinned)});
    if (MayPinOne && !Facts.Reach.TakesLock)
      IsAlone =
          B.CreateOr(IsAlone, B.CreateAnd(B.CreateICmpEQ(Pinned, B.getInt32(1)),
                                          B.CreateIsNotNull(Tiny)));
    tryIf(IsAlone, [&] {
      return runSerialCopy(/*IsShort=*/true,
                           /*ServesFalseClauses=*/false);
    });
  }

  splitAfterFork();
  Value *This = addVariable(ArrayType::get(B.getInt8Ty(), sizeof(Call)));
  for (auto [Offset, Term] :
       {std::pair(offsetof(struct Work, Operations), Operations),
        {offsetof(struct Work, Bytes), Bytes},
        {offsetof(struct Work, Items), atFork(Work.Pieces, UINT64_MAX)},
        {offsetof(struct Work, Barriers), atFork(Work.Barriers, 0)},
        {offsetof(struct Work, HandOvers), atFork(Work.HandOvers, 0)},
        {offsetof(struct Work, Updates), atFork(Work.Updates, 0)}})
    B.CreateStore(Term, B.CreateConstGEP1_64(B.getInt8Ty(), This, Offset));
  Value *Clause = numThreadsClause();
  Value *Threads =
      callRuntime(B, "begin_call",
                  {This, State, B.getInt64(logKeyOf(K)), Clause, Pinned,
                   abilities(Guesses, IsGuess || Work.OnlyIf),
                   B.getInt32(ForkCycles), callRuntime(B, "most_threads")});
  if (Facts.Resizes)
    for (int32_t Alone : {int32_t(RunShort), 1})
      tryIf(B.CreateICmpEQ(Threads, B.getInt32(uint32_t(Alone))), [&] {
        return runSerialCopy(Alone == RunShort, Alone != RunShort);
      });
  if (Facts.Replays)
    tryIf(B.CreateICmpEQ(Threads, B.getInt32(uint32_t(RunCarried))), [&] {
      auto [Member, Captures] = packCaptures();
      return callRuntime(B, "carry_call", {This, Location, Member, Captures});
    });
  moveClausesToFork();
  if (Facts.Resizes)
    callRuntime(
        B, "limit_threads",
        {Location,
         B.CreateSelect(B.CreateIsNull(Threads), B.getInt32(~0u), Threads),
         Clause});
  B.SetInsertPoint(Done, Done->begin());
  callRuntime(B, "end_call", {This});
}

void Pacer::log() {
  // With several forks, which clause is whose is not known.
  Value *Clause = K.Forks.size() == 1 && Facts.HasUsualForks
                      ? numThreadsClause()
                      : B.getInt32(0);
  Value *Start = callRuntime(B, "start_logged");
  B.SetInsertPoint(Fork.getNextNode());
  callRuntime(B, "end_logged", {State, B.getInt64(logKeyOf(K)), Start, Clause});
}

} // namespace

void paceFork(Kernel &K, size_t Number, uint64_t ForkCycles, bool IsGuess,
              PinEmitter EmitPin) {
  CallBase &Fork = *K.Forks[Number];
  isolateFork(K, Number);
  Value *Pinned = EmitPin(Fork);
  Pacer(K, Fork).pace(ForkCycles, IsGuess, Pinned);
}

void logFork(const Kernel &K, CallBase &Fork) {
  if (isa<CallInst>(Fork))
    Pacer(K, Fork).log();
}

uint64_t logKeyOf(const Description &K) {
  return MD5Hash(K.Id + ' ' + K.Hash) | 1;
}

} // namespace pydevmap
