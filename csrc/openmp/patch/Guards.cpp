//===- Guards.cpp - Leave a replay before a call that needs the real thread
//===//

#include "openmp/patch/Guards.h"

#include "ir/Operation.h"
#include "openmp/patch/StoredSummary.h"
#include "runtime/CallRuntime.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// Of a function: it needs no guard; it needs them; its summary as a target.
constexpr StringLiteral CleanAttribute = "pydevmap-clean",
                        GuardedAttribute = "pydevmap-guarded",
                        TargetAttribute = "pydevmap-target";
/// Of a call: it went through a pointer, whatever the optimisers have found
/// out.
constexpr StringLiteral IndirectAttribute = "pydevmap-indirect";
/// Of a marker that stays behind if its function is inlined in place of such a
/// call.
constexpr StringLiteral UncheckedAttribute = "pydevmap-unchecked";

/// Of a call in a function that is declared harmless, and may be inlined.
constexpr StringLiteral TrustedAttribute = "pydevmap-trusted";

/// Instructions fuse only within a block, so splitting this one could change
/// how they round.
bool mayFuse(const BasicBlock &Block) {
  return any_of(Block, [](const Instruction &I) {
    return isa<FPMathOperator>(I) &&
           (I.hasAllowContract() || I.hasAllowReassoc());
  });
}

bool canBeMarked(const Function &F) {
  return !F.hasPrefixData() && !F.hasPrologueData() &&
         !F.hasFnAttribute(Attribute::Naked) &&
         !F.hasFnAttribute("patchable-function-prefix") &&
         (!F.hasSection() || F.getSection() == ".text.startup") &&
         !F.hasMetadata(LLVMContext::MD_func_sanitize) &&
         !F.hasMetadata(LLVMContext::MD_kcfi_type) &&
         F.getAlign().valueOrOne() <= sizeof(TargetMark) &&
         F.getParent()->getCodeModel() != CodeModel::Large;
}

class Guarder {
public:
  Guarder(Module &M, Callees &Calls) : M(M), Calls(Calls), B(M.getContext()) {}

  void run();

private:
  GlobalVariable &counter();
  GlobalVariable &linkTo(GlobalValue &Callee);
  bool splitWhileGuarding(Instruction &Before);
  void guard(Instruction &Before, GuardKind Kind, Value *Subject = nullptr);
  void guardCall(CallBase &Call);
  void guardThreadData(CallBase &Address);
  void mark(Function &F);

  Module &M;
  Callees &Calls;
  IRBuilder<> B;
  SetVector<Function *> Guarded;
  DenseSet<const BasicBlock *> Unsplit;
  DenseMap<Value *, Function *> Accessors;
  DenseMap<Value *, GlobalVariable *> Links;
};

GlobalVariable &Guarder::counter() {
  constexpr char Name[] = PYDEVMAP_SHARED_PREFIX "GuardedTeams";
  if (GlobalVariable *Known = M.getNamedGlobal(Name))
    return *Known;
  auto *Made =
      new GlobalVariable(M, B.getInt32Ty(), /*isConstant=*/false,
                         GlobalValue::LinkOnceODRLinkage, B.getInt32(0), Name);
  Made->setAlignment(Align(64));
  shareAcrossFiles(*Made, GlobalValue::LinkOnceODRLinkage);
  return *Made;
}

/// A pointer to the callee's summary. In code, gold would give a missing one an
/// address that is not null.
GlobalVariable &Guarder::linkTo(GlobalValue &Callee) {
  GlobalVariable *&Link = Links[&Callee];
  if (!Link)
    Link = new GlobalVariable(
        M, B.getPtrTy(), /*isConstant=*/true, GlobalValue::PrivateLinkage,
        &declareSummary(M, linkName(Callee)), "pydevmap.link");
  return *Link;
}

/// Leaves B where only a guarded replay gets, or else just before Before.
bool Guarder::splitWhileGuarding(Instruction &Before) {
  B.SetInsertPoint(&Before);
  if (Unsplit.contains(Before.getParent()))
    return false;
  LoadInst *Teams = B.CreateAlignedLoad(B.getInt32Ty(), &counter(), Align(4));
  Teams->setAtomic(AtomicOrdering::Monotonic);
  B.SetInsertPoint(SplitBlockAndInsertIfThen(
      B.CreateIsNotNull(Teams), &Before, false,
      MDBuilder(B.getContext()).createBranchWeights(1, 2000)));
  return true;
}

void Guarder::guard(Instruction &Before, GuardKind Kind, Value *Subject) {
  splitWhileGuarding(Before);
  callRuntime(B, "guard",
              {Subject ? Subject : ConstantPointerNull::get(B.getPtrTy()),
               B.getInt32(Kind)});
}

/// The address may have been computed long before, on another thread. So each
/// use asks again, by a call that the backend cannot move.
void Guarder::guardThreadData(CallBase &Address) {
  Function *&Accessor = Accessors[Address.getArgOperand(0)];
  if (!Accessor) {
    Accessor = &addFunctionBeside(*Address.getFunction(),
                                  *FunctionType::get(Address.getType(), false),
                                  "pydevmap.address");
    Accessor->addFnAttr(Attribute::NoInline);
    IRBuilder<> Inside(BasicBlock::Create(B.getContext(), "", Accessor));
    // Or a link-time optimiser would find that it always returns the same.
    Inside.CreateIntrinsic(Intrinsic::sideeffect, ArrayRef<Type *>(),
                           ArrayRef<Value *>());
    Inside.CreateRet(Inside.CreateThreadLocalAddress(Address.getArgOperand(0)));
  }
  for (Use *U : SmallVector<Use *>(make_pointer_range(Address.uses()))) {
    if (U->get() != &Address)
      continue;
    auto *Phi = dyn_cast<PHINode>(U->getUser());
    Instruction *Before = Phi ? Phi->getIncomingBlock(*U)->getTerminator()
                              : cast<Instruction>(U->getUser());
    BasicBlock *From = Before->getParent();
    bool IsSplit = splitWhileGuarding(*Before);
    callRuntime(
        B, "guard",
        {ConstantPointerNull::get(B.getPtrTy()), B.getInt32(GuardAlways)});
    Value *Fresh = B.CreateCall(Accessor);
    if (IsSplit) {
      PHINode *Either = IRBuilder<>(Before).CreatePHI(Address.getType(), 2);
      Either->addIncoming(&Address, From);
      Either->addIncoming(Fresh, B.GetInsertBlock());
      Fresh = Either;
    }
    Phi ? Phi->setIncomingValueForBlock(Before->getParent(), Fresh)
        : U->set(Fresh);
  }
}

void Guarder::guardCall(CallBase &Call) {
  if (Call.hasFnAttr(TrustedAttribute))
    return;
  if (Call.hasFnAttr(UncheckedAttribute))
    return guard(Call, GuardAlways);
  if (Call.getIntrinsicID() == Intrinsic::threadlocal_address)
    return guardThreadData(Call);
  Value *Called = Call.getCalledOperand();
  if (Call.isIndirectCall() ||
      (Call.hasFnAttr(IndirectAttribute) && !isa<IntrinsicInst>(Call)))
    return guard(Call, GuardPointer, Called);
  if (Function *Own = functionBehind(*Called);
      Own && Own->isDeclaration() && isRuntimeCode(*Own))
    return;
  // Others would wait for the initialiser of a static variable, as for a lock.
  if (Calls.effectOf(Call) >= Effect::Unseen ||
      calleeName(Call) == "__cxa_guard_acquire")
    return guard(Call, GuardAlways);
  for (const Use *Each : Calls.calledOperands(Call)) {
    auto &Callee = *cast<GlobalValue>(*Each);
    Effect Does = Calls.effectOf(Callee);
    Function *Body = functionBehind(Callee);
    if (Does == Effect::Linked) {
      guard(Call, GuardLink, &linkTo(Callee));
    } else if (Does > Effect::Linked) {
      guard(Call, GuardAlways);
    } else if (Does == Effect::Body && !Body->hasFnAttribute(CleanAttribute)) {
      Guarded.insert(Body);
      // The linker may take the copy of a file that has no guards.
      if (!Callee.hasLocalLinkage() && !Callee.hasExternalLinkage())
        guard(Call, GuardCopy, &Callee);
    }
  }
}

/// Puts a TargetMark just before F's code, where it follows F through any link.
void Guarder::mark(Function &F) {
  if (!canBeMarked(F) || (F.hasLocalLinkage() && !F.hasAddressTaken()))
    return;
  auto Distance = [&](Constant *To) {
    return ConstantExpr::getTrunc(
        ConstantExpr::getSub(ConstantExpr::getPtrToInt(To, B.getInt64Ty()),
                             ConstantExpr::getPtrToInt(&F, B.getInt64Ty())),
        B.getInt32Ty());
  };
  Constant *ToSummary = B.getInt32(0);
  if (std::optional<Outline> Target = Outline::decode(
          F.getFnAttribute(TargetAttribute).getValueAsString())) {
    GlobalVariable &Made = addSummary(M, *Target);
    Made.setComdat(F.getComdat());
    ToSummary = Distance(&Made);
  }
  F.setPrefixData(ConstantStruct::getAnon(
      {B.getInt64(PYDEVMAP_MARK), ToSummary, Distance(&counter())}));
  // So the mark and the entry are never in different pages.
  F.setAlignment(Align(2 * sizeof(TargetMark)));
}

void Guarder::run() {
  for (Function &F : M)
    if (!F.isDeclarationForLinker() && F.hasFnAttribute(GuardedAttribute))
      Guarded.insert(&F);
  for (size_t Next = 0; Next < Guarded.size(); ++Next) {
    SmallVector<CallBase *> Found;
    for (BasicBlock &Block : *Guarded[Next]) {
      if (mayFuse(Block))
        Unsplit.insert(&Block);
      for (Instruction &I : Block)
        if (auto *Call = dyn_cast<CallBase>(&I))
          Found.push_back(Call);
    }
    for (CallBase *Call : Found)
      guardCall(*Call);
  }
  // A link-time optimiser may copy a function with its mark, which then cannot
  // be assembled. Flang does not say whether one will run.
  bool Marks = !isOptimisedAtLink(M) && none_of(M, [](const Function &F) {
    return F.getName().starts_with("_Q");
  });
  for (Function &F : M) {
    if (Marks && !F.isDeclarationForLinker() &&
        (Guarded.contains(&F) || F.hasFnAttribute(TargetAttribute)))
      mark(F);
    for (StringRef Used : {CleanAttribute, GuardedAttribute, TargetAttribute})
      F.removeFnAttr(Used);
  }
}

} // namespace

void planGuards(Function &F, const Summary &Reach, bool IsEntry) {
  bool IsClean =
      Reach.Found.empty() && Reach.Guarded.empty() && Reach.Links.empty();
  if (IsClean)
    F.addFnAttr(CleanAttribute);
  bool IsTarget = Reach.Found.empty() && !(Reach.Traits & BarredFromTargets);
  if (IsEntry && IsTarget)
    F.addFnAttr(TargetAttribute, outlineOf(Reach).encode());
  if (!hasGuards(*F.getParent()))
    return;
  // Every file must guard an inline function, since any copy may be linked.
  if (!IsClean && Reach.Found.empty() && (IsEntry || !F.hasLocalLinkage()))
    F.addFnAttr(GuardedAttribute);
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->isIndirectCall())
      Call->addFnAttr(Attribute::get(F.getContext(), IndirectAttribute));
  bool IsUnchecked = (Reach.Final && mayBeReplaced(F)) ||
                     ((Reach.Final || Reach.Traits & BarredFromTargets) &&
                      F.hasAddressTaken());
  if (IsUnchecked && !F.hasFnAttribute(Attribute::Naked))
    IRBuilder<>(&*F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca())
        .CreateIntrinsic(Intrinsic::sideeffect, ArrayRef<Type *>(),
                         ArrayRef<Value *>())
        ->addFnAttr(Attribute::get(F.getContext(), UncheckedAttribute));
}

void trustCallsOf(Function &Harmless) {
  for (Instruction &I : instructions(Harmless))
    if (auto *Call = dyn_cast<CallBase>(&I))
      Call->addFnAttr(Attribute::get(I.getContext(), TrustedAttribute));
}

void planGuardsOfRegion(Function &Body) { Body.addFnAttr(GuardedAttribute); }

void addGuards(Module &M, Callees &Calls) { Guarder(M, Calls).run(); }

} // namespace pydevmap
