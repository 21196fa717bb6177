//===- Cuda.cpp - CUDA and HIP kernels ------------------------------------===//

#include "dialects/cuda/DeviceLibrary.h"
#include "dialects/cuda/Lowering.h"
#include "ir/Dialect.h"
#include "ir/canonical/Flattener.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// Before LLVM 20, a list of annotations marks NVPTX's kernels.
SmallPtrSet<const Function *, 8> annotatedKernels(const Module &M) {
  SmallPtrSet<const Function *, 8> Kernels;
  if (const NamedMDNode *List = M.getNamedMetadata("nvvm.annotations"))
    for (const MDNode *Node : List->operands())
      for (unsigned At = 1; At < Node->getNumOperands(); At += 2)
        if (auto *Key = dyn_cast_or_null<MDString>(Node->getOperand(At));
            Key && Key->getString() == "kernel")
          Kernels.insert(
              mdconst::dyn_extract_or_null<Function>(Node->getOperand(0)));
  return Kernels;
}

struct Cuda final : Dialect {
  Cuda() {
    Name = "cuda";
    OverloadsBuiltins = true;
  }

  void findKernels(Module &M, std::vector<Kernel> &Found) const override {
    if (M.getModuleFlag("openmp-device"))
      return;
    auto Annotated = annotatedKernels(M);
    StringMap<unsigned> Overloads;
    for (Function &F : M) {
      bool IsKernel = F.getCallingConv() == CallingConv::PTX_Kernel ||
                      F.getCallingConv() == CallingConv::AMDGPU_KERNEL ||
                      Annotated.contains(&F);
      // OpenCL compiles for the same targets.
      if (!IsKernel || F.isDeclaration() ||
          F.hasMetadata("kernel_arg_addr_space"))
        continue;
      Kernel &K =
          Found.emplace_back(*this, F, F, Overloads[sourceName(F.getName())]++);
      K.locate(F.getSubprogram());
    }
  }

  SmallVector<Space> argumentSpaces(const Kernel &K) const override {
    SmallVector<Space> Spaces;
    for (const Argument &Parameter : K.Entry->args())
      Spaces.push_back(Parameter.getType()->isPointerTy() &&
                               !Parameter.hasByValAttr() &&
                               !Parameter.hasByRefAttr()
                           ? Space::Global
                           : Space::Private);
    return Spaces;
  }

  bool isLibraryFunction(StringRef Symbol) const override {
    return !openCLNameOf(Symbol).empty();
  }

  void lower(Kernel &, Function &Copy, Flattener &Copier) const override {
    lowerToOpenCL(Copy);
    Copier.simplify(Copy);
  }
};

} // namespace

const Dialect *cuda() {
  static const Cuda Instance;
  return &Instance;
}

} // namespace pydevmap
