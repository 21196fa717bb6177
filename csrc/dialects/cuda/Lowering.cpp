//===- Lowering.cpp - Rewrite a CUDA or HIP kernel as OpenCL would have it ===//

#include "dialects/cuda/Lowering.h"
#include "dialects/cuda/DeviceLibrary.h"
#include "ir/Operation.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace pydevmap {
namespace {

constexpr unsigned Axes = 3, Warp = 32;
/// NVPTX and AMDGPU agree on these.
constexpr unsigned SharedSpace = 3, ConstantSpace = 4;

Value *callBuiltin(IRBuilder<> &B, StringRef Name, Type *Result,
                   ArrayRef<Value *> Arguments) {
  SmallVector<Type *> Parameters(
      map_range(Arguments, std::mem_fn(&Value::getType)));
  auto *Signature = FunctionType::get(Result, Parameters, false);
  // Mangled as far as the name; the rest only tells overloads apart.
  std::string Symbol;
  raw_string_ostream(Symbol) << "_Z" << Name.size() << Name << *Signature;
  auto *Callee = cast<Function>(B.GetInsertBlock()
                                    ->getModule()
                                    ->getOrInsertFunction(Symbol, Signature)
                                    .getCallee());
  Callee->setDoesNotThrow();
  if (isPureBuiltin(Symbol) &&
      none_of(Parameters, std::mem_fn(&Type::isPointerTy))) {
    Callee->setDoesNotAccessMemory();
    Callee->setWillReturn();
  }
  return B.CreateCall(Callee, Arguments);
}

Value *query(IRBuilder<> &B, StringRef Name, unsigned Axis, Type *Result) {
  return B.CreateZExtOrTrunc(
      callBuiltin(B, Name, B.getInt64Ty(), B.getInt32(Axis)), Result);
}

Value *lowerCall(IRBuilder<> &B, CallInst &Call) {
  StringRef Symbol = calleeName(Call), Name = openCLNameOf(Symbol);
  Type *Result = Call.getType();
  SmallVector<Value *> Arguments(make_filter_range(
      Call.args(), [](Value *V) { return !V->getType()->isMetadataTy(); }));
  Value *First = Arguments.empty() ? nullptr : Arguments.front();
  if (Name == WarpSize)
    return Result->isIntegerTy() ? ConstantInt::get(Result, Warp) : nullptr;
  if (Name == PlainLoad)
    return First && First->getType()->isPointerTy() && Result->isSized()
               ? B.CreateLoad(Result, First)
               : nullptr;
  if (Name == BitCast)
    return First && CastInst::isBitCastable(First->getType(), Result)
               ? B.CreateBitCast(First, Result)
               : nullptr;
  if (Name.starts_with("get_") && Result->isIntegerTy() && !First)
    return query(B, Name, Symbol.ends_with(".y") + 2 * Symbol.ends_with(".z"),
                 Result);
  if (Name == "get_sub_group_local_id" && Result->isIntegerTy())
    return query(B, Name, 0, Result);
  if (Name == "barrier" && Result->isVoidTy())
    Arguments = {B.getInt32(1)};
  return Name.empty() ? nullptr : callBuiltin(B, Name, Result, Arguments);
}

/// AMDGPU keeps the sizes of a launch in two blocks of memory.
Value *lowerLaunchField(IRBuilder<> &B, LoadInst &Load) {
  static const struct {
    StringRef Block, Query;
    unsigned Offset, Bytes;
  } Fields[] = {{"llvm.amdgcn.dispatch.ptr", "get_local_size", 4, 2},
                {"llvm.amdgcn.dispatch.ptr", "get_global_size", 12, 4},
                {"llvm.amdgcn.implicitarg.ptr", "get_num_groups", 0, 4},
                {"llvm.amdgcn.implicitarg.ptr", "get_local_size", 12, 2}};
  Value *Pointer = Load.getPointerOperand();
  // Where the code object's version is open, clang selects between the two.
  if (auto *Either = dyn_cast<SelectInst>(Pointer))
    Pointer = Either->getTrueValue();
  const DataLayout &Layout = Load.getModule()->getDataLayout();
  APInt Offset(Layout.getIndexTypeSizeInBits(Pointer->getType()), 0);
  auto *Block = dyn_cast<CallInst>(
      Pointer->stripAndAccumulateConstantOffsets(Layout, Offset, true));
  if (!Block || !Load.getType()->isIntegerTy())
    return nullptr;
  for (const auto &Field : Fields)
    for (unsigned Axis = 0; Axis < Axes; ++Axis)
      if (calleeName(*Block) == Field.Block &&
          Offset == Field.Offset + Axis * Field.Bytes)
        return query(B, Field.Query, Axis, Load.getType());
  return nullptr;
}

/// HIP's __syncthreads is a barrier between two fences.
bool isPartOfBarrier(const FenceInst &Fence) {
  return any_of(ArrayRef{Fence.getPrevNode(), Fence.getNextNode()},
                [](const Instruction *I) {
                  return I &&
                         (builtinName(calleeName(*I)).ends_with("barrier") ||
                          openCLNameOf(calleeName(*I)).ends_with("barrier"));
                });
}

Value *lowerInstruction(IRBuilder<> &B, Instruction &I) {
  if (auto *Call = dyn_cast<CallInst>(&I))
    return lowerCall(B, *Call);
  if (auto *Load = dyn_cast<LoadInst>(&I))
    return lowerLaunchField(B, *Load);
  if (auto *Fence = dyn_cast<FenceInst>(&I))
    return isPartOfBarrier(*Fence)
               ? B.getTrue()
               : callBuiltin(B, "mem_fence", B.getVoidTy(), B.getInt32(1));
  // AMDGPU's kernels pass their pointers through memory to change their space.
  Value *Pointer;
  if (match(&I, m_IntToPtr(m_PtrToInt(m_Value(Pointer)))))
    return B.CreatePointerBitCastOrAddrSpaceCast(Pointer, I.getType());
  return nullptr;
}

/// The axis along which V is the answer to the query.
std::optional<unsigned> axisOf(Value *V, StringRef Query) {
  auto *Call = dyn_cast<CallInst>(withoutResizing(V));
  uint64_t Axis;
  if (Call && builtinName(calleeName(*Call)) == Query && !Call->arg_empty() &&
      match(Call->getArgOperand(0), m_ConstantInt(Axis)))
    return Axis;
  return std::nullopt;
}

/// The axis along which V is the answer to the query times the group's size.
std::optional<unsigned> axisOfScaled(Value *V, StringRef Query) {
  auto *Product = dyn_cast<Instruction>(withoutResizing(V));
  if (!Product || Product->getNumOperands() < 2 ||
      (Product->getOpcode() != Instruction::Mul &&
       builtinName(calleeName(*Product)) != "mul24"))
    return std::nullopt;
  for (unsigned Side : {0, 1})
    if (auto Axis = axisOf(Product->getOperand(Side), Query);
        Axis && Axis == axisOf(Product->getOperand(!Side), "get_local_size"))
      return Axis;
  return std::nullopt;
}

/// blockIdx * blockDim + threadIdx is the global id, with or without a third
/// term before the last; gridDim * blockDim is the global size.
Value *fuseQueries(IRBuilder<> &B, Instruction &I) {
  if (!I.getType()->isIntegerTy())
    return nullptr;
  if (auto Axis = axisOfScaled(&I, "get_num_groups"))
    return query(B, "get_global_size", *Axis, I.getType());
  auto GlobalId = [&](Value *X, Value *Y) -> Value * {
    for (auto [Local, Group] : {std::pair(X, Y), std::pair(Y, X)})
      if (auto Axis = axisOf(Local, "get_local_id");
          Axis && Axis == axisOfScaled(Group, "get_group_id"))
        return query(B, "get_global_id", *Axis, I.getType());
    return nullptr;
  };
  Value *Sum, *Last, *X, *Y;
  if (!match(&I, m_Add(m_Value(Sum), m_Value(Last))))
    return nullptr;
  if (Value *Id = GlobalId(Sum, Last))
    return Id;
  if (match(Sum, m_Add(m_Value(X), m_Value(Y))))
    for (auto [Part, Other] : {std::pair(X, Y), std::pair(Y, X)})
      if (Value *Id = GlobalId(Part, Last))
        return B.CreateAdd(Other, Id);
  return nullptr;
}

void replaceEach(Function &F,
                 Value *Replacement(IRBuilder<> &, Instruction &)) {
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    IRBuilder<> B(&I);
    if (Value *New = Replacement(B, I)) {
      if (!I.use_empty())
        I.replaceAllUsesWith(New);
      I.eraseFromParent();
    }
  }
}

} // namespace

void lowerToOpenCL(Function &Copy) {
  for (GlobalVariable &Variable : Copy.getParent()->globals()) {
    // An extern __shared__ array has no initial value to mark it as local.
    if (Variable.getAddressSpace() == SharedSpace)
      Variable.setInitializer(UndefValue::get(Variable.getValueType()));
    if (Variable.getAddressSpace() == ConstantSpace)
      Variable.setConstant(true);
  }
  replaceEach(Copy, lowerInstruction);
  replaceEach(Copy, fuseQueries);
}

} // namespace pydevmap
