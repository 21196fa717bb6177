//===- Tokens.cpp - A canonical kernel as a token stream, and its hash ----===//

#include "ir/features/Tokens.h"
#include "ir/Operation.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace pydevmap {
namespace {

std::string typeToken(const Type *T) {
  if (auto *Vector = dyn_cast<FixedVectorType>(T))
    return typeToken(Vector->getElementType()) + "x" +
           utostr(Vector->getNumElements());
  if (T->isIntegerTy())
    return "i" + utostr(T->getIntegerBitWidth());
  if (T->isFloatingPointTy())
    return T->isFloatTy() ? "float" : T->isDoubleTy() ? "double" : "half";
  if (T->isAggregateType())
    return T->isArrayTy() ? "array" : "struct";
  return T->isVoidTy() ? "void" : "ptr";
}

/// Casts that cost nothing come and go with the target and the optimiser.
bool isSilent(const Value *V) {
  return isa<CastInst, FreezeInst>(V) &&
         classify(*cast<Instruction>(V)) == Operation::Free;
}

const char *placeholder(const Value *V) {
  while (isSilent(V))
    V = cast<User>(V)->getOperand(0);
  if (isa<Argument>(V))
    return "%arg";
  if (isa<Instruction>(V))
    return "%value";
  return isa<ConstantData, ConstantAggregate>(V) ? "#constant" : "@global";
}

std::string opcodeToken(const Instruction &I) {
  if (auto *Compare = dyn_cast<CmpInst>(&I))
    return (Twine(I.getOpcodeName()) + "." +
            CmpInst::getPredicateName(Compare->getPredicate()))
        .str();
  if (!isa<CallBase>(I))
    return I.getOpcodeName();
  StringRef Builtin = builtinName(calleeName(I));
  return Builtin.empty() ? "@function" : ("@" + Builtin).str();
}

auto operandsOf(const Instruction &I) {
  return isa<CallBase>(I) ? cast<CallBase>(I).args() : I.operands();
}

void describeConstant(const Value *V, std::string &Text) {
  if (auto *Number = dyn_cast<ConstantInt>(V))
    Text += toString(Number->getValue(), 16, false);
  else if (auto *Real = dyn_cast<ConstantFP>(V))
    Text += toString(Real->getValueAPF().bitcastToAPInt(), 16, false);
  else if (auto *Data = dyn_cast<ConstantDataSequential>(V))
    Text += Data->getRawDataValues();
  else if (isa<ConstantExpr, ConstantAggregate>(V))
    for (const Value *Part : cast<User>(V)->operands())
      describeConstant(Part, Text);
}

} // namespace

std::vector<std::string> tokenize(const Analyses &A) {
  DenseMap<const Instruction *, Space> Spaces;
  for (const Access &Made : A.Accesses)
    Spaces[Made.At] = Made.Where;

  std::vector<std::string> Tokens;
  for (const BasicBlock *Block : A.Nest.Order) {
    Tokens.push_back(A.Nest.Loops.isLoopHeader(Block) ? "loop:" : "block:");
    for (const Instruction &I : *Block) {
      if (isSilent(&I))
        continue;
      Tokens.push_back(opcodeToken(I));
      if (auto Known = Spaces.find(&I); Known != Spaces.end())
        Tokens.push_back(SpaceNames[unsigned(Known->second)]);
      Type *Worked =
          isa<StoreInst, CmpInst>(I) ? I.getOperand(0)->getType() : I.getType();
      if (!Worked->isVoidTy() && !Worked->isPointerTy())
        Tokens.push_back(typeToken(Worked));
      for (const Value *Operand : operandsOf(I))
        if (!isa<BasicBlock>(Operand) && !Operand->getType()->isPointerTy())
          Tokens.push_back(placeholder(Operand));
    }
  }
  return Tokens;
}

std::string canonicalHash(const LoopNest &Nest) {
  DenseMap<const Value *, unsigned> Numbers;
  auto NumberOf = [&](const Value *V) {
    return utostr(Numbers.try_emplace(V, Numbers.size()).first->second);
  };
  for (const Argument &Parameter : Nest.F.args())
    NumberOf(&Parameter);

  Numbers.reserve(Nest.F.getInstructionCount());
  DenseMap<Type *, std::string> TypeTokens;
  std::string Text;
  for (const BasicBlock *Block : Nest.Order)
    for (const Instruction &I : *Block) {
      std::string &TypeToken = TypeTokens[I.getType()];
      if (TypeToken.empty())
        TypeToken = typeToken(I.getType());
      Text.append(NumberOf(&I)).append(opcodeToken(I)).append(TypeToken);
      if (auto *Gep = dyn_cast<GetElementPtrInst>(&I))
        for (Type *T = Gep->getSourceElementType(); T->isArrayTy();
             T = T->getArrayElementType())
          Text += '[' + utostr(T->getArrayNumElements());
      // The order of a phi's operands follows that of the blocks' uses.
      SmallVector<std::string, 4> Operands;
      for (const Value *Operand : operandsOf(I)) {
        Operands.push_back(isa<Constant>(Operand) ? "#"
                           : isa<PHINode>(I)      ? "%"
                                                  : NumberOf(Operand));
        describeConstant(Operand, Operands.back());
      }
      if (isa<PHINode>(I))
        sort(Operands);
      Text += ' ';
      ListSeparator Space(" ");
      for (const std::string &Operand : Operands)
        Text.append(std::string_view(StringRef(Space))).append(Operand);
      Text += '\n';
    }
  return utohexstr(xxh3_64bits(Text), /*LowerCase=*/true, /*Width=*/16);
}

} // namespace pydevmap
