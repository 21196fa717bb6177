//===- McaAssembly.cpp - Any target's kernel as Skylake assembly ----------===//
//
// A back end aborts the process on what it cannot select, and this one runs
// inside the user's compiler. So only listed types and intrinsics reach it.
//
//===----------------------------------------------------------------------===//

#include "ir/features/McaAssembly.h"

#include "ir/LlvmVersion.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// From here up, x86 gives address spaces meanings of its own.
constexpr unsigned FirstSegmentAddressSpace = 256;
constexpr unsigned MaxElements = 64;

bool isPlainScalar(const Type *T) {
  if (T->isPointerTy())
    return T->getPointerAddressSpace() < FirstSegmentAddressSpace;
  if (T->isIntegerTy())
    return T->getIntegerBitWidth() <= 128;
  return T->isHalfTy() || T->isFloatTy() || T->isDoubleTy() ||
         T->isX86_FP80Ty() || T->isFP128Ty();
}

/// Whether x86 can hold a value of this type in registers.
bool isPlain(const Type *T) {
  if (auto *Vector = dyn_cast<FixedVectorType>(T))
    return Vector->getNumElements() <= MaxElements &&
           Vector->getScalarSizeInBits() <= 64 &&
           isPlainScalar(Vector->getElementType());
  if (T->isStructTy())
    return T->getStructNumElements() <= MaxElements &&
           all_of(T->subtypes(), isPlainScalar);
  return T->isVoidTy() || T->isLabelTy() || isPlainScalar(T);
}

bool hasFixedLayout(const Type *T) {
  return !T->isTargetExtTy() && !isa<ScalableVectorType>(T) &&
         all_of(T->subtypes(), hasFixedLayout);
}

bool isGeneric(Intrinsic::ID ID) {
  static constexpr Intrinsic::ID Generic[] = {
      Intrinsic::abs,    Intrinsic::smin,   Intrinsic::smax,
      Intrinsic::umin,   Intrinsic::umax,   Intrinsic::ctlz,
      Intrinsic::cttz,   Intrinsic::ctpop,  Intrinsic::bswap,
      Intrinsic::fshl,   Intrinsic::fshr,   Intrinsic::fabs,
      Intrinsic::sqrt,   Intrinsic::fma,    Intrinsic::fmuladd,
      Intrinsic::minnum, Intrinsic::maxnum, Intrinsic::copysign,
      Intrinsic::floor,  Intrinsic::ceil,   Intrinsic::trunc,
      Intrinsic::rint};
  return is_contained(Generic, ID);
}

bool isNativeAtomic(Type *T, Align Alignment) {
  if (T->isPointerTy())
    return Alignment >= 8;
  return !T->isVectorTy() && T->getScalarSizeInBits() <= 64 &&
         Alignment.value() * 8 >= T->getScalarSizeInBits();
}

bool isSelectable(const Instruction &I) {
  if (!isPlain(I.getType()) || isa<VAArgInst>(I) ||
      any_of(I.operands(), [](const Use &U) { return !isPlain(U->getType()); }))
    return false;
  if (auto *Call = dyn_cast<CallInst>(&I))
    return isGeneric(Call->getIntrinsicID());
  if (auto *Address = dyn_cast<GetElementPtrInst>(&I))
    return hasFixedLayout(Address->getSourceElementType());
  if (auto *Slot = dyn_cast<AllocaInst>(&I))
    return hasFixedLayout(Slot->getAllocatedType()) && !Slot->isSwiftError();
  if (auto *Update = dyn_cast<AtomicRMWInst>(&I))
    return isNativeAtomic(Update->getType(), Update->getAlign());
  if (auto *Swap = dyn_cast<AtomicCmpXchgInst>(&I))
    return isNativeAtomic(Swap->getNewValOperand()->getType(),
                          Swap->getAlign());
  if (auto *Load = dyn_cast<LoadInst>(&I); Load && Load->isAtomic())
    return isNativeAtomic(Load->getType(), Load->getAlign());
  if (auto *Store = dyn_cast<StoreInst>(&I); Store && Store->isAtomic())
    return isNativeAtomic(Store->getValueOperand()->getType(),
                          Store->getAlign());
  return true;
}

/// Replaces I by a call that keeps its plain operands and its result alive.
void makeOpaque(Instruction &I) {
  auto *Call = dyn_cast<CallInst>(&I);
  SmallVector<Value *> Arguments;
  SmallVector<Type *> Types;
  for (Value *Operand : Call ? Call->args() : I.operands())
    if (isPlain(Operand->getType())) {
      Arguments.push_back(Operand);
      Types.push_back(Operand->getType());
    }
  bool KeepsResult = isPlain(I.getType());
  Value *Replacement = nullptr;
  auto *Marker = dyn_cast<IntrinsicInst>(&I);
  bool IsFree = isa<PHINode>(I) || (Marker && Marker->isAssumeLikeIntrinsic());
  if (!IsFree) {
    Type *Result = KeepsResult ? I.getType() : Type::getVoidTy(I.getContext());
    FunctionCallee Opaque = I.getModule()->getOrInsertFunction(
        "opaque", FunctionType::get(Result, Types, false));
    Instruction *Call = CallInst::Create(Opaque, Arguments);
    Call->insertInto(I.getParent(), I.getIterator());
    Replacement = Call;
  }
  if (!I.use_empty())
    I.replaceAllUsesWith(
        KeepsResult && !IsFree ? Replacement : PoisonValue::get(I.getType()));
  I.eraseFromParent();
}

/// Declares in the copy's module each global that the function names.
struct Declarations final : ValueMaterializer {
  explicit Declarations(Module &M) : M(M) {}

  Value *materialize(Value *V) override {
    auto *Global = dyn_cast<GlobalValue>(V);
    if (!Global)
      return nullptr;
    if (auto *Callee = dyn_cast<Function>(V); Callee && Callee->isIntrinsic())
      return M.getOrInsertFunction(V->getName(), Callee->getFunctionType())
          .getCallee();
    auto *Variable = new GlobalVariable(
        M, Type::getInt8Ty(M.getContext()), false, GlobalValue::ExternalLinkage,
        nullptr, "global", nullptr, GlobalValue::NotThreadLocal,
        Global->getAddressSpace());
    Variable->setDSOLocal(true);
    return Variable;
  }

  Module &M;
};

Function *copyInto(Module &M, const Function &F) {
  SmallVector<Type *> Types;
  for (const Argument &A : F.args())
    if (isPlain(A.getType()))
      Types.push_back(A.getType());
  Function *Copy =
      Function::Create(FunctionType::get(F.getReturnType(), Types, false),
                       GlobalValue::ExternalLinkage, "kernel", M);

  ValueToValueMapTy Map;
  auto Next = Copy->arg_begin();
  for (const Argument &A : F.args())
    Map[&A] = isPlain(A.getType()) ? static_cast<Value *>(Next++)
                                   : PoisonValue::get(A.getType());
  for (const BasicBlock &Block : F)
    Map[&Block] = CloneBasicBlock(&Block, Map, "", Copy);
  stripDebugInfo(*Copy);

  Declarations Globals(M);
  for (Instruction &I : instructions(Copy)) {
    I.dropUnknownNonDebugMetadata();
    RemapInstruction(&I, Map, RF_IgnoreMissingLocals, nullptr, &Globals);
  }
  Copy->setDoesNotThrow();
  return Copy;
}

void keepOnlySelectable(Function &F) {
  for (BasicBlock &Block : F)
    if (auto *Invoke = dyn_cast<InvokeInst>(Block.getTerminator()))
      changeToCall(Invoke);
  removeUnreachableBlocks(F);
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (!I.isTerminator() && !isSelectable(I))
      makeOpaque(I);
  for (Function &Callee : make_early_inc_range(*F.getParent()))
    if (Callee.isIntrinsic() && Callee.use_empty())
      Callee.eraseFromParent();
}

bool hasPlainExit(const BasicBlock &Block) {
  const Instruction *Exit = Block.getTerminator();
  if (Block.hasAddressTaken() || isa<CallBrInst>(Exit))
    return false;
  return !isa<ReturnInst, SwitchInst>(Exit) || Exit->getNumOperands() == 0 ||
         isPlain(Exit->getOperand(0)->getType());
}

struct Silence final : DiagnosticHandler {
  bool handleDiagnostics(const DiagnosticInfo &) override { return true; }
};

} // namespace

Expected<std::string> x86Assembly(const Function &F, TargetMachine &Machine) {
  if (F.empty() || !all_of(F, hasPlainExit))
    return createStringError("its control flow cannot be compiled for x86-64");

  SmallString<0> Bitcode;
  {
    Module M("kernel", F.getContext());
    M.setTargetTriple(tripleArgument(Machine.getTargetTriple()));
    M.setDataLayout(Machine.createDataLayout());
    keepOnlySelectable(*copyInto(M, F));
    if (verifyModule(M))
      return createStringError("it is not valid IR for x86-64");
    raw_svector_ostream Stream(Bitcode);
    WriteBitcodeToFile(M, Stream);
  }

  // In clang's context, the back end's remarks would reach the user's -Rpass.
  LLVMContext Context;
  Context.setDiagnosticHandler(std::make_unique<Silence>());
  auto M = parseBitcodeFile(MemoryBufferRef(Bitcode, "kernel"), Context);
  if (!M)
    return M.takeError();

  SmallString<0> Assembly;
  raw_svector_ostream Stream(Assembly);
  {
    legacy::PassManager Passes;
    if (Machine.addPassesToEmitFile(Passes, Stream, nullptr, AssemblyFile))
      return createStringError("this LLVM cannot print x86-64 assembly");
    Passes.run(**M);
  }
  return std::string(Assembly);
}

} // namespace pydevmap
