//===- SetTeam.cpp - Run one fork on fewer threads ------------------------===//
//
// The fork moves into a function of its own, so that its caller's frame does
// not grow. There, each line below is left out where it cannot apply:
//
//   threads = min(count, most_threads());
//   if (threads == 1 && the loop is plain)
//     body.serial(captures...);
//   else if (it is plain || !replay(body, captures, clause, threads)) {
//     limit_threads(threads, clause);   // If the loop is plain, or forced.
//     __kmpc_fork_call(body, captures...);
//   }
//
//===----------------------------------------------------------------------===//

#include "openmp/patch/SetTeam.h"
#include "machine/Machine.h"
#include "openmp/patch/Exports.h"
#include "openmp/patch/ForkPatch.h"
#include "runtime/CallRuntime.h"

using namespace llvm;

namespace pydevmap {
namespace {

bool mayBe(const Value *Count, function_ref<bool(uint64_t)> Test) {
  if (auto *Select = dyn_cast<SelectInst>(Count))
    return mayBe(Select->getTrueValue(), Test) ||
           mayBe(Select->getFalseValue(), Test);
  auto *Number = dyn_cast<ConstantInt>(Count);
  return !Number || Test(Number->getZExtValue());
}

class Patcher : ForkPatch {
public:
  Patcher(const Kernel &K, CallBase &Fork) : ForkPatch(K, Fork) {}

  void run(Value *Count, CountFrom Source);

private:
  Value *both(Value *First, Value *Second) {
    return isa<Constant>(First) ? B.CreateAnd(Second, First)
                                : B.CreateAnd(First, Second);
  }
  Value *select(Value *If, Value *Then, Value *Else) {
    return If == B.getTrue()    ? Then
           : If == B.getFalse() ? Else
                                : B.CreateSelect(If, Then, Else);
  }
  Value *replay(Value *Clause, Value *Threads, Value *IsGuarded) {
    auto [Member, Captures] = packCaptures();
    return callRuntime(
        B, "replay", {Location, Member, Captures, Clause, Threads, IsGuarded});
  }
  Value *runInTeamOfOne(Value *Clause);
};

/// A forced region may call the runtime itself, so it gets a real team of one.
Value *Patcher::runInTeamOfOne(Value *Clause) {
  Value *Thread = addVariable(B.getInt32Ty());
  Value *Levels = callRuntime(B, "enter_alone", {Location, Clause});
  B.CreateStore(callRuntime(B, "thread_number", {Location}), Thread);
  callBody(Thread);
  callRuntime(B, "leave_alone", {Location, Levels});
  return B.getTrue();
}

void Patcher::run(Value *Count, CountFrom Source) {
  bool MayForce = Source >= CountFrom::ForcedPin;
  Value *One = B.getInt32(1), *NoLimit = B.getInt32(~0u);
  if (IsHosted && (Facts.Resizes || MayForce))
    prepareForSmallerTeam();
  splitAfterFork();
  Value *IsForced = B.getInt1(Source == CountFrom::ForcedPin);
  if (Source == CountFrom::Measurement) {
    IsForced = B.CreateICmpSLT(Count, B.getInt32(0));
    Count = B.CreateSelect(IsForced, B.CreateNeg(Count), Count);
  }
  bool MayBeOne = IsHosted || mayBe(Count, [](uint64_t N) { return N == 1; });
  bool MayBeMore = IsHosted || mayBe(Count, [](uint64_t N) { return N > 1; });
  Count = select(B.CreateIsNull(Count), NoLimit, Count);
  Value *Most = IsHosted ? callRuntime(B, "most_threads") : NoLimit;
  Value *IsOn = B.CreateIsNotNull(Most);
  // Where pydevmap is off, this is 0.
  Value *Threads =
      IsHosted ? B.CreateBinaryIntrinsic(Intrinsic::umin, Count, Most) : Count;
  Value *Clause = numThreadsClause();
  Value *Verdict = Facts.Replays || Facts.IsPlain
                       ? emitCalleesCheck(B, Facts.Reach)
                       : B.getInt32(CalleesUnknown);
  Value *AreKnown = B.CreateICmpEQ(Verdict, B.getInt32(CalleesKnown));
  Value *IsGuarded =
      bindsThreads()
          ? B.getFalse()
          : select(IsForced, B.getFalse(),
                   B.CreateICmpEQ(Verdict, B.getInt32(CalleesGuarded)));
  Value *Resizes = both(B.getInt1(Facts.Resizes), AreKnown);
  if (Facts.Resizes && canShareMarkers(*Fork.getModule()))
    Resizes =
        both(Resizes, callRuntime(B, "may_resize",
                                  {B.getInt1(Facts.UsesFloats), Threads}));

  bool Copies = Facts.IsPlain && MayBeOne && Facts.HasUsualForks;
  Value *IsForcedAlone = both(IsForced, B.CreateICmpEQ(Count, One));
  Value *MayCopy = select(IsForcedAlone, AreKnown, Resizes);
  // A pin or a false if clause may make long work serial, while other threads
  // wait for its lock.
  if (Copies && MayCopy != B.getFalse())
    tryIf(both(MayCopy, B.CreateICmpEQ(Threads, One)), [&] {
      return runSerialCopy(IsHosted && Source == CountFrom::Model &&
                           K.Entry->hasOneUse());
    });
  // Whatever else keeps a plain loop's team would stop its replay too.
  Value *NeedsReplay =
      Facts.Resizes && !Facts.UsesFloats && Facts.Reach.Links.empty()
          ? B.getFalse()
          : B.CreateNot(Resizes);
  Value *Replays = both(
      both(B.getInt1(Facts.Replays), select(AreKnown, B.getTrue(), IsGuarded)),
      select(IsForced, B.getTrue(), NeedsReplay));
  if (Replays != B.getFalse())
    tryIf(both(both(Replays, IsOn), B.CreateOr(B.CreateICmpNE(Threads, NoLimit),
                                               B.CreateICmpEQ(Clause, One))),
          [&] {
            if (!MayForce)
              return replay(Clause, Threads, IsGuarded);
            Value *Lowered = callRuntime(B, "lowered_clause", {Count, Clause});
            return replay(select(IsForced, Lowered, Clause),
                          select(IsForced, Most, Threads), IsGuarded);
          });

  Value *Shrinks = both(select(IsForced, B.getTrue(), Resizes), IsOn);
  Value *Team = select(Replays, Count, Threads);
  if (IsHosted && MayForce && Facts.HasUsualForks)
    tryIf(both(Shrinks, B.CreateICmpEQ(Team, One)),
          [&] { return runInTeamOfOne(Clause); });
  if (Facts.HasUsualForks)
    moveClausesToFork();
  if (Shrinks != B.getFalse() && (MayBeMore || !Copies))
    callRuntime(B, "limit_threads",
                {Location, select(Shrinks, Team, NoLimit), Clause});
}

} // namespace

void setTeam(Kernel &K, size_t Number, CountFrom Source,
             CountEmitter EmitCount) {
  CallBase &Fork = *K.Forks[Number];
  bool IsHosted = machineOf(*Fork.getModule()).IsHosted;
  // With several forks, which clause is whose is not known.
  if (!isa<CallInst>(Fork) || (!K.Clauses.empty() && !K.Region->HasUsualForks))
    return;
  // On a small core, one more call would cost more than its few words of stack.
  if (IsHosted)
    isolateFork(K, Number);
  Value *Count = EmitCount(Fork);
  Patcher(K, Fork).run(Count, Source);
}

} // namespace pydevmap
