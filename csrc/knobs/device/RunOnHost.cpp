//===- RunOnHost.cpp - Put a choice of sides before a construct's launch --===//

#include "knobs/device/RunOnHost.h"
#include "dialects/openmp/ForkValues.h"
#include "dialects/openmp/RegionFacts.h"
#include "dialects/target/OneTeam.h"
#include "ir/Operation.h"
#include "runtime/CallRuntime.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// The numbers of teams and threads that suit a device do not suit the host.
Function *withHostThreads(Function &HostVersion) {
  CallBase *Teams = teamsOf(HostVersion);
  if (!Teams)
    return &HostVersion;
  ValueToValueMapTy Map;
  Function *Copy = CloneFunction(Teams->getFunction(), Map);
  IRBuilder<> B(cast<Instruction>(Map[Teams]));
  Value *Limits[] = {B.getInt32(0), B.getInt32(0)};
  for (Instruction &I : make_early_inc_range(instructions(Copy)))
    if (calleeName(I).starts_with("__kmpc_push_num_teams")) {
      auto Arguments = cast<CallBase>(I).args();
      std::copy(Arguments.end() - 2, Arguments.end(), Limits);
      I.eraseFromParent();
    }
  if (sharesOnlyAmongTeams(HostVersion))
    Limits[1] = B.getInt32(1);
  callRuntime(B, "push_host_teams",
              {Teams->getArgOperand(0), Limits[0], Limits[1]});
  if (Teams->getFunction() == &HostVersion)
    return Copy;
  ValueToValueMapTy ToCopy;
  ToCopy[Teams->getFunction()] = Copy;
  return CloneFunction(&HostVersion, ToCopy);
}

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
  CallInst *Host = B.CreateCall(withHostThreads(*Started.HostVersion),
                                SmallVector<Value *>(Started.Fallback->args()));
  Host->setAttributes(Started.Fallback->getAttributes());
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
  bool TestsFirst =
      indexesByData(K.Region->Demand) || indexesByData(K.Region->Iterations);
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

  B.SetInsertPoint(&After->front());
  PHINode *Status = B.CreatePHI(Call.getType(), 2);
  Call.replaceAllUsesWith(Status);
  Status->addIncoming(&Call, OnDevice);
  Status->addIncoming(Constant::getNullValue(Call.getType()),
                      Host->getParent());
  return *Host;
}

} // namespace pydevmap
