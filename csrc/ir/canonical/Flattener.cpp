//===- Flattener.cpp - Copy a function with all that it calls -------------===//

#include "ir/canonical/Flattener.h"
#include "ir/Dialect.h"
#include "ir/Operation.h"
#include "ir/analysis/Variables.h"
#include "ir/canonical/Instrumentation.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace pydevmap {
namespace {

bool canCopy(const Function &F) {
  return !F.isDeclaration() && !F.isVarArg() && !F.isPresplitCoroutine() &&
         none_of(F, [](const BasicBlock &Block) {
           return Block.hasAddressTaken() ||
                  isa<CallBrInst>(Block.getTerminator());
         });
}

/// An exact copy keeps the start of a variable's life, which shows that it
/// holds nothing from before.
bool isHint(const Instruction &I, bool Exact) {
  auto *Intrinsic = dyn_cast<IntrinsicInst>(&I);
  return Intrinsic && Intrinsic->isAssumeLikeIntrinsic() &&
         Intrinsic->use_empty() &&
         !(Exact && Intrinsic->getIntrinsicID() == Intrinsic::lifetime_start);
}

void stripMetadata(Instruction &I, bool Exact) {
  SmallVector<std::pair<unsigned, MDNode *>> Attached;
  I.getAllMetadata(Attached);
  for (auto [Kind, Node] : Attached)
    if (!Exact || (Kind != LLVMContext::MD_dbg && Kind != LLVMContext::MD_tbaa))
      I.setMetadata(Kind, nullptr);
}

void normaliseCall(CallBase *Call, const Dialect &Language, bool Exact) {
  if (auto *Invoke = dyn_cast<InvokeInst>(Call); Invoke && !Exact)
    Call = changeToCall(Invoke);
  if (calleeName(*Call).starts_with("llvm.expect.")) {
    Call->replaceAllUsesWith(Call->getArgOperand(0));
    Call->eraseFromParent();
    return;
  }
  if (Exact)
    return Call->setCallingConv(CallingConv::C);
  if (auto *Assembly = dyn_cast<InlineAsm>(Call->getCalledOperand())) {
    std::string Known = (AssemblyPrefix + Assembly->getAsmString()).str();
    Call->setCalledFunction(Call->getModule()->getOrInsertFunction(
        Language.isLibraryFunction(Known) ? Known : "inline assembly",
        Call->getFunctionType()));
  }
  if (!isa<IntrinsicInst>(Call))
    Call->setAttributes({});
  Call->setCallingConv(CallingConv::C);
  cast<CallInst>(Call)->setTailCallKind(CallInst::TCK_None);
}

} // namespace

Flattener::Flattener(const Module &Source, const Dialect &Language,
                     std::optional<ExactCopies> Exact)
    : Scratch("canonical", Source.getContext()), Language(Language),
      Exact(std::move(Exact)) {
  Scratch.setDataLayout(Source.getDataLayout());
}

Value *Flattener::materialize(Value *V) {
  auto *Global = dyn_cast<GlobalValue>(V);
  if (!Global)
    return nullptr;
  if (auto *Alias = dyn_cast<GlobalAlias>(Global);
      Alias && !(Exact && mayBeReplaced(*Alias)))
    if (auto *Callee = dyn_cast<Function>(Alias->getAliasee()))
      Global = Callee;
  GlobalValue *&Copy = Copies[Global];
  if (!Copy) {
    Copy = declare(*Global);
    Originals[Copy] = Global;
    if (Exact && Global->hasExternalWeakLinkage())
      Copy->setLinkage(GlobalValue::ExternalWeakLinkage);
  }
  return Copy;
}

GlobalValue *Flattener::declare(GlobalValue &Global) {
  if (auto *Signature = dyn_cast<FunctionType>(Global.getValueType())) {
    std::string Name = Global.getName().str();
    if (isNamesake(Name, Language))
      Name.insert(0, NamesakePrefix);
    if (Function *Intrinsic = Scratch.getFunction(Name))
      return Intrinsic;
    Function *F = Function::Create(Signature, GlobalValue::ExternalLinkage,
                                   Global.getAddressSpace(), Name, &Scratch);
    if (Exact) {
      if (auto *Original = dyn_cast<Function>(&Global))
        F->setAttributes(Original->getAttributes());
      return F;
    }
    F->setDoesNotThrow();
    if (!F->isIntrinsic() && isPureBuiltin(Name) &&
        none_of(Signature->params(), std::mem_fn(&Type::isPointerTy))) {
      F->setDoesNotAccessMemory();
      F->setWillReturn();
    }
    return F;
  }

  auto *Copy = new GlobalVariable(
      Scratch, Global.getValueType(), /*isConstant=*/false,
      GlobalValue::ExternalLinkage, nullptr, Global.getName(), nullptr,
      GlobalValue::NotThreadLocal, Global.getAddressSpace());
  if (auto *Variable = dyn_cast<GlobalVariable>(&Global)) {
    if (Exact)
      Copy->setThreadLocalMode(Variable->getThreadLocalMode());
    Copy->setConstant(Variable->isConstant() || constantIn(*Variable));
    // An undefined initial value marks OpenCL's local memory.
    if (Variable->hasDefinitiveInitializer() &&
        isa<ConstantData>(Variable->getInitializer()) &&
        (Copy->isConstant() || isa<UndefValue>(Variable->getInitializer())))
      Copy->setInitializer(Variable->getInitializer());
  }
  return Copy;
}

Function *Flattener::copyBody(Function &F) {
  Function *Copy =
      Function::Create(F.getFunctionType(), GlobalValue::ExternalLinkage,
                       F.getAddressSpace(), "canonical.body", &Scratch);
  ValueToValueMapTy Map;
  for (auto [From, To] : zip(F.args(), Copy->args()))
    Map[&From] = &To;
  for (BasicBlock &Block : F) {
    BasicBlock *NewBlock = BasicBlock::Create(F.getContext(), "", Copy);
    Map[&Block] = NewBlock;
    for (Instruction &I : Block) {
      if (isHint(I, Exact.has_value()))
        continue;
      Instruction *New = I.clone();
      stripMetadata(*New, Exact.has_value());
      New->insertInto(NewBlock, NewBlock->end());
      if (!I.use_empty())
        Map[&I] = New;
    }
  }

  ValueMapper Mapper(Map, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals,
                     nullptr, this);
  SmallVector<CallBase *> Calls;
  for (Instruction &I : instructions(Copy)) {
    Mapper.remapInstruction(I);
    if (auto *Call = dyn_cast<CallBase>(&I))
      Calls.push_back(Call);
  }
  for (CallBase *Call : Calls)
    normaliseCall(Call, Language, Exact.has_value());
  if (Exact && F.hasPersonalityFn())
    Copy->setPersonalityFn(Mapper.mapConstant(*F.getPersonalityFn()));
  removeInstrumentation(*Copy);
  bypassCleanups(*Copy);
  removeUnreachableBlocks(*Copy);
  Language.prepare(F, *Copy);
  if (Exact)
    Exact->Prepare(*Copy);
  return Copy;
}

Error Flattener::inlineCallees(Function &Copy) {
  SmallVector<std::pair<CallBase *, Function *>> Sites;
  uint64_t Size = Copy.getInstructionCount();
  for (Instruction &I : instructions(Copy)) {
    auto *Call = dyn_cast<CallBase>(&I);
    if (!Call ||
        (!Exact && isa_and_nonnull<UnreachableInst>(Call->getNextNode())))
      continue;
    auto *Callee =
        dyn_cast_or_null<Function>(original(Call->getCalledOperand()));
    if (!Callee || Callee->getFunctionType() != Call->getFunctionType() ||
        Language.isLibraryFunction(Callee->getName()))
      continue;
    if (!Flat.count(Callee)) {
      if (!canCopy(*Callee) || is_contained(CallStack, Callee) ||
          (Exact && !Exact->MayInline(*Callee)))
        continue;
      Expected<Function *> Body = flatten(*Callee);
      if (!Body)
        return Body.takeError();
      Flat[Callee] = {*Body, (*Body)->getInstructionCount()};
    }
    Sites.emplace_back(Call, Flat[Callee].first);
    Size += Flat[Callee].second;
  }
  if (Size > MaxKernelInstructions)
    return createStringError("it has more than " +
                             Twine(MaxKernelInstructions) +
                             " instructions with its callees");

  // Inlining splits a block at the call. Starting with the last call moves the
  // fewest instructions.
  for (auto [Call, Body] : reverse(Sites)) {
    Value *Declaration = Call->getCalledOperand();
    Call->setCalledOperand(Body);
    InlineFunctionInfo Unused;
    if (!InlineFunction(*Call, Unused, /*MergeAttributes=*/false, nullptr,
                        /*InsertLifetime=*/Exact.has_value())
             .isSuccess())
      Call->setCalledOperand(Declaration);
  }
  return Error::success();
}

Expected<Function *> Flattener::flatten(Function &F) {
  if (!canCopy(F))
    return createStringError("it uses computed jumps or variable arguments");
  if (CallStack.size() > MaxCallDepth)
    return createStringError("its calls nest more than " + Twine(MaxCallDepth) +
                             " deep");
  if (F.getInstructionCount() > MaxKernelInstructions)
    return createStringError("it has more than " +
                             Twine(MaxKernelInstructions) + " instructions");
  Function *Copy = copyBody(F);
  CallStack.push_back(&F);
  Error Failed = inlineCallees(*Copy);
  CallStack.pop_back();
  if (Failed) {
    Copy->eraseFromParent();
    return Failed;
  }
  simplify(*Copy);
  return Copy;
}

} // namespace pydevmap
