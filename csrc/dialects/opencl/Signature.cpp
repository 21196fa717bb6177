//===- Signature.cpp - What it takes to launch an OpenCL kernel -----------===//

#include "dialects/opencl/Signature.h"
#include "ir/Kernel.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr unsigned Axes = 3;
constexpr StringLiteral IdQueries[] = {
    "_Z13get_global_idj", "_Z12get_local_idj", "_Z12get_group_idj"};

const Metadata *item(const Function &Kernel, StringRef List, unsigned Index) {
  const MDNode *Node = Kernel.getMetadata(List);
  return Node && Index < Node->getNumOperands() ? Node->getOperand(Index).get()
                                                : nullptr;
}

StringRef textOf(const Metadata *Item) {
  const auto *Text = dyn_cast_or_null<MDString>(Item);
  return Text ? Text->getString() : "";
}

uint64_t numberOf(const Metadata *Item) {
  const auto *Number = mdconst::dyn_extract_or_null<ConstantInt>(Item);
  return Number ? Number->getLimitedValue() : 0;
}

/// Clang spells float4* as `float __attribute__((ext_vector_type(4)))*`.
std::string elementType(StringRef Spelling) {
  auto [Scalar, Lanes] =
      Spelling.rtrim("* ").split(" __attribute__((ext_vector_type(");
  return (Scalar + Lanes.rtrim(')')).str();
}

KernelParameter readParameter(const Function &Kernel, unsigned Index) {
  auto Text = [&](StringRef List) { return textOf(item(Kernel, List, Index)); };
  uint64_t Space = numberOf(item(Kernel, "kernel_arg_addr_space", Index));
  StringRef Access = Text("kernel_arg_access_qual");
  return {Text("kernel_arg_name").str(),
          Space < std::size(SpaceNames) ? SpaceNames[Space] : "global",
          elementType(Text("kernel_arg_base_type")),
          Text("kernel_arg_type_qual").contains("const") ||
              Access == "read_only",
          Access == "write_only"};
}

unsigned axesAskedFor(const Function &Kernel) {
  unsigned Count = 1;
  SetVector<const Function *> Reached;
  Reached.insert(&Kernel);
  for (size_t Next = 0; Next < Reached.size(); ++Next)
    for (const Instruction &I : instructions(Reached[Next])) {
      const auto *Call = dyn_cast<CallBase>(&I);
      const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
      if (!Callee)
        continue;
      Reached.insert(Callee);
      if (is_contained(IdQueries, Callee->getName()) && !Call->arg_empty())
        if (const auto *Axis = dyn_cast<ConstantInt>(Call->getArgOperand(0));
            Axis && Axis->getValue().ult(Axes))
          Count = std::max<unsigned>(Count, Axis->getZExtValue() + 1);
    }
  return Count;
}

KernelSignature readSignature(const Function &Kernel) {
  KernelSignature Signature;
  Signature.Name = Kernel.getName();
  for (unsigned Index = 0; item(Kernel, "kernel_arg_addr_space", Index);
       ++Index)
    Signature.Parameters.push_back(readParameter(Kernel, Index));
  Signature.Dimensions = axesAskedFor(Kernel);
  for (unsigned Axis = 0; Axis < Axes; ++Axis)
    if (uint64_t Size = numberOf(item(Kernel, "reqd_work_group_size", Axis))) {
      Signature.RequiredLocal.push_back(Size);
      if (Size > 1)
        Signature.Dimensions = std::max(Signature.Dimensions, Axis + 1);
    }
  if (Signature.RequiredLocal.size() > Signature.Dimensions)
    Signature.RequiredLocal.resize(Signature.Dimensions);
  return Signature;
}

} // namespace

std::vector<KernelSignature> readSignatures(const Module &M) {
  std::vector<KernelSignature> Signatures;
  for (const Function &F : M)
    if (!F.isDeclaration() && F.getCallingConv() == CallingConv::SPIR_KERNEL)
      Signatures.push_back(readSignature(F));
  return Signatures;
}

} // namespace pydevmap
