//===- RunOnHost.cpp - Put a choice of sides before a construct's launch --===//

#include "knobs/device/RunOnHost.h"
#include "knobs/device/HostTeams.h"
#include "knobs/device/ThreadState.h"
#include "openmp/examine/RegionFacts.h"
#include "openmp/work/ForkValues.h"
#include "runtime/CallRuntime.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {
namespace {

bool mayBePartlyPresent(const MappedItem &Item) {
  Type *Held = nullptr;
  if (auto *Local = dyn_cast<AllocaInst>(Item.Base);
      Local && !Local->isArrayAllocation())
    Held = Local->getAllocatedType();
  else if (auto *Global = dyn_cast<GlobalVariable>(Item.Base))
    Held = Global->getValueType();
  return Item.has(MapImplicit) && !Item.isMember() &&
         !Item.has(MapLiteral | MapPrivate) && Item.Bytes != 0u &&
         (!Held || Held->isAggregateType());
}

/// Whether computing V reads at an index that it has read, which would be wrong
/// if the host's data were stale.
bool indexesByData(Value *V) {
  return V && any_of(stepsBehind(V), [](Instruction *Read) {
           return isa<LoadInst>(Read) &&
                  any_of(stepsBehind(Read->getOperand(0)), [](Instruction *I) {
                    return isa<LoadInst>(I) && I->getType()->isIntegerTy();
                  });
         });
}

} // namespace

Value *emitTransfer(IRBuilder<> &B, const Launch &Started) {
  if (std::optional<uint64_t> Bytes = Started.transfer())
    return B.getInt64(*Bytes);
  return callRuntime(B, "bytes_to_copy",
                     Started.Call->getArgOperand(LaunchArguments));
}

CallBase &offerHost(const Kernel &K, const Launch &Started,
                    HostChooser Choose) {
  CallBase &Call = *Started.Call;
  Value *Arguments = Call.getArgOperand(LaunchArguments);
  BasicBlock *Before = Call.getParent(),
             *OnDevice = Before->splitBasicBlock(&Call),
             *After = OnDevice->splitBasicBlock(Call.getNextNode());
  IRBuilder<> B(Before->getTerminator());
  B.SetCurrentDebugLocation(Started.Fallback->getDebugLoc());
  ThreadState AtLaunch(B);
  CallInst *Host = B.CreateCall(&withHostTeams(K),
                                SmallVector<Value *>(Started.Fallback->args()));
  Host->setAttributes(Started.Fallback->getAttributes());
  // Its private arrays must not land in the caller's frame.
  Host->removeFnAttr(Attribute::AlwaysInline);
  Host->setIsNoInline();
  Before->getTerminator()->setSuccessor(0, After);

  auto GoOnIf = [&](function_ref<Value *()> Test) {
    B.SetInsertPoint(Host);
    Value *Passes = Test();
    BasicBlock *From = Host->getParent(), *Next = From->splitBasicBlock(Host);
    From->getTerminator()->eraseFromParent();
    B.SetInsertPoint(From);
    B.CreateCondBr(Passes, Next, OnDevice);
  };
  GoOnIf([&] { return callRuntime(B, "may_leave_device", Arguments); });
  // This test is slow, so it comes after the choice wherever it can.
  bool TestsFirst = indexesByData(K.Region->Work.Demand) ||
                    indexesByData(K.Region->Work.Items);
  if (!TestsFirst)
    GoOnIf([&] { return Choose(B, *Host); });
  for (unsigned N = 0; N < Started.Items.size(); ++N)
    if (mayBePartlyPresent(Started.Items[N]))
      GoOnIf([&] {
        return callRuntime(
            B, "is_wholly_absent",
            {Call.getArgOperand(LaunchLocation), Arguments, B.getInt32(N)});
      });
  if (TestsFirst)
    GoOnIf([&] { return Choose(B, *Host); });

  // On a device, the construct itself would not have touched them either.
  for (Instruction *Side : {Host->getNextNode(), cast<Instruction>(&Call)}) {
    B.SetInsertPoint(Side);
    AtLaunch.restore(B);
  }

  B.SetInsertPoint(&After->front());
  PHINode *Status = B.CreatePHI(Call.getType(), 2);
  Call.replaceAllUsesWith(Status);
  Status->addIncoming(&Call, OnDevice);
  Status->addIncoming(Constant::getNullValue(Call.getType()),
                      Host->getParent());
  return *Host;
}

} // namespace pydevmap
