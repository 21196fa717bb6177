//===- OpenCL.cpp - OpenCL C and C++ kernels ------------------------------===//

#include "ir/Dialect.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {
namespace {

bool isOpenCLKernel(const Function &F) {
  // clang 22 moves the body into a second function with the same metadata.
  if (F.isDeclaration() || F.getName().contains("__clang_ocl_kern_imp_"))
    return false;
  return F.getCallingConv() == CallingConv::SPIR_KERNEL ||
         F.hasMetadata("kernel_arg_addr_space");
}

struct OpenCL final : Dialect {
  OpenCL() {
    Name = "opencl";
    OverloadsBuiltins = true;
    Builtins = {
        {Operation::WorkItem, "get_global_id get_global_linear_id",
         Role::GlobalId},
        {Operation::WorkItem,
         "get_local_id get_local_linear_id get_sub_group_id "
         "get_sub_group_local_id",
         Role::LocalId},
        {Operation::WorkItem, "get_group_id", Role::GroupId},
        {Operation::WorkItem, "get_global_size", Role::GlobalSize},
        {Operation::WorkItem,
         "get_local_size get_enqueued_local_size get_sub_group_size "
         "get_max_sub_group_size",
         Role::LocalSize},
        {Operation::WorkItem, "get_num_groups", Role::Groups},
        {Operation::WorkItem, "get_work_dim get_global_offset get_sub_group_* "
                              "get_num_sub_groups* get_max_sub_*"},
        {Operation::Barrier, "barrier mem_fence read_mem_fence write_mem_fence "
                             "wait_group_events work_group_* sub_group_*"},
        {Operation::Math, "rsqrt pown powr powi rootn sinpi cospi tanpi asinpi "
                          "acospi atanpi atan2pi length distance normalize"},
        {Operation::FloatDiv, "divide recip"},
        {Operation::MulAdd, "fmuladd mad mix dot cross smoothstep mad24 mad_hi "
                            "mad_sat mul24 mul_hi"},
        {Operation::FloatAdd,
         "abs_diff min max clamp maxmag minmag fract sign step degrees radians "
         "add_sat sub_sat hadd rhadd clz ctz popcount rotate upsample"},
        {Operation::Compare,
         "isequal isnotequal isgreater isless isgreaterequal islessequal "
         "islessgreater isordered isunordered any all"},
        {Operation::Select, "select bitselect"},
        {Operation::Shuffle, "shuffle shuffle2"},
        {Operation::Convert, "convert_*"},
        {Operation::Load, "vload*"},
        {Operation::Store, "vstore* async_work_group_*"},
        {Operation::Atomic, "atomic_* atom_*"},
        {Operation::Image, "read_image* write_image* get_image_*"},
        {Operation::Runtime, "prefetch"},
        {Operation::Free, "__translate_sampler_initializer __to_global "
                          "__to_local __to_private stacksave stackrestore"}};
  }

  void findKernels(Module &M, std::vector<Kernel> &Found) const override {
    for (Function &F : make_filter_range(M, isOpenCLKernel)) {
      Kernel &K = Found.emplace_back(*this, F, F, 0);
      K.locate(F.getSubprogram());
    }
  }

  /// Targets number their address spaces differently and some have none, but
  /// the kernel's metadata always uses SPIR's numbers.
  SmallVector<Space> argumentSpaces(const Kernel &K) const override {
    const MDNode *Declared = K.Entry->getMetadata("kernel_arg_addr_space");
    if (Declared && Declared->getNumOperands() != K.Entry->arg_size())
      Declared = nullptr;
    SmallVector<Space> Spaces;
    for (const Argument &Parameter : K.Entry->args()) {
      Type *T = Parameter.getType();
      uint64_t Number = 0;
      if (Declared) {
        if (auto *Given = mdconst::dyn_extract_or_null<ConstantInt>(
                Declared->getOperand(Parameter.getArgNo())))
          Number = Given->getLimitedValue();
      } else if (T->isPointerTy() && !Parameter.hasByValAttr()) {
        Number = std::max(T->getPointerAddressSpace(), 1u);
      }
      Spaces.push_back(Number < std::size(SpaceNames) ? Space(Number)
                                                      : Space::Global);
    }
    return Spaces;
  }

  void finishReading(Kernel &K, const Analyses &) const override {
    const MDNode *Required = K.Entry->getMetadata("reqd_work_group_size");
    if (!Required)
      return;
    uint64_t Items = 1;
    for (const MDOperand &Axis : Required->operands())
      if (auto *Size = mdconst::dyn_extract_or_null<ConstantInt>(Axis))
        Items = SaturatingMultiply(Items, Size->getLimitedValue());
    K.Known["wgsize"] = Items;
  }
};

} // namespace

const Dialect *openCL() {
  static const OpenCL Instance;
  return &Instance;
}

} // namespace pydevmap
