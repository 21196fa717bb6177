//===- Operation.cpp - Classes of instructions and built-in functions -----===//

#include "ir/Operation.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace pydevmap {
namespace {

struct Builtin {
  StringRef Name;
  Operation Class = Operation::Call;
  /// In C or C++, the same name is the programmer's own function.
  bool OnlyInOpenCL = false;
};

struct Family {
  Operation Class;
  const char *Names, *OpenCLNames;
};

// FloatAdd and MulAdd become integer operations on integer arguments.
constexpr Family ExactNames[] = {
    {Operation::WorkItem,
     "omp_get_thread_num omp_get_num_threads omp_get_team_size "
     "omp_get_ancestor_thread_num",
     "get_global_id get_local_id get_group_id get_global_size get_local_size "
     "get_num_groups get_work_dim get_global_offset get_enqueued_local_size "
     "get_global_linear_id get_local_linear_id"},
    {Operation::Barrier,
     "__kmpc_barrier __kmpc_cancel_barrier __kmpc_copyprivate",
     "barrier mem_fence read_mem_fence write_mem_fence wait_group_events"},
    {Operation::Lock,
     "__kmpc_critical __kmpc_critical_with_hint __kmpc_ordered omp_set_lock "
     "omp_set_nest_lock omp_test_lock",
     ""},
    {Operation::Math,
     "sqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p pow sin cos tan "
     "sincos asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc "
     "tgamma lgamma lgamma_r hypot cabs carg csqrt cexp clog cpow csin ccos",
     "rsqrt pown powr powi rootn sinpi cospi tanpi asinpi acospi atanpi "
     "atan2pi length distance normalize"},
    {Operation::FloatMul, "__mulsc3 __muldc3", ""},
    {Operation::FloatDiv, "fmod remainder remquo __divsc3 __divdc3",
     "divide recip"},
    {Operation::MulAdd, "fma",
     "fmuladd mad mix dot cross smoothstep mad24 mad_hi mad_sat mul24 mul_hi"},
    {Operation::FloatAdd,
     "fabs abs labs llabs fmin fmax fdim floor ceil round lround llround rint "
     "lrint llrint nearbyint trunc modf frexp ldexp logb ilogb nextafter nan "
     "copysign",
     "abs_diff min max clamp maxmag minmag fract sign step degrees radians "
     "add_sat sub_sat hadd rhadd clz ctz popcount rotate upsample"},
    {Operation::Compare, "isnan isinf isfinite isnormal signbit",
     "isequal isnotequal isgreater isless isgreaterequal islessequal "
     "islessgreater isordered isunordered any all"},
    {Operation::Select, "", "select bitselect"},
    {Operation::Shuffle, "", "shuffle shuffle2"},
    {Operation::Store, "memcpy memmove memset memset_pattern16", ""},
    {Operation::Runtime,
     "printf malloc calloc free aligned_alloc _Znwm _Znam _Znwj _Znaj _ZdlPv "
     "_ZdaPv _ZdlPvm _ZdaPvm _ZdlPvj _ZdaPvj",
     "prefetch"},
    {Operation::Free, "",
     "__translate_sampler_initializer __to_global __to_local __to_private "
     "stacksave stackrestore"},
};

constexpr Family Prefixes[] = {
    {Operation::Convert, "", "convert_"},
    {Operation::Load, "", "vload"},
    {Operation::Store, "", "vstore async_work_group_"},
    {Operation::Atomic, "__atomic_ __sync_", "atomic_ atom_"},
    {Operation::Image, "", "read_image write_image get_image_"},
    {Operation::WorkItem, "", "get_sub_group_ get_num_sub_groups get_max_sub_"},
    {Operation::Barrier, "", "work_group_ sub_group_"},
    {Operation::Free, "pydevmap.", ""},
    {Operation::Runtime, "__kmpc_ omp_", ""},
};

std::vector<Builtin> membersOf(ArrayRef<Family> Families) {
  std::vector<Builtin> Members;
  for (const Family &F : Families)
    for (bool OnlyInOpenCL : {false, true})
      for (StringRef Name : split(OnlyInOpenCL ? F.OpenCLNames : F.Names, ' '))
        if (!Name.empty())
          Members.push_back({Name, F.Class, OnlyInOpenCL});
  return Members;
}

struct BuiltinTable {
  StringMap<Builtin> Exact;
  std::vector<Builtin> ByPrefix = membersOf(Prefixes);

  BuiltinTable() {
    for (const Builtin &Known : membersOf(ExactNames))
      Exact[Known.Name] = Known;
  }
};

Builtin findBuiltin(StringRef Symbol) {
  static const BuiltinTable Table;
  StringRef Name = Symbol;
  size_t Length;
  bool IsIntrinsic = Name.consume_front("llvm.");
  if (IsIntrinsic) {
    Name.consume_front("experimental.constrained.");
    Name = Name.split('.').first;
  } else if (StringRef Rest = Name;
             Rest.consume_front("_Z") && !Rest.consumeInteger(10, Length)) {
    Name = Rest.take_front(Length);
    for (StringRef Precision : {"native_", "half_", "fast_"})
      Name.consume_front(Precision);
  }

  if (auto Known = Table.Exact.find(Name); Known != Table.Exact.end())
    return Known->second;
  if (Name.ends_with("f") || Name.ends_with("l"))
    if (Builtin Libm = Table.Exact.lookup(Name.drop_back());
        Libm.Class <= Operation::Math)
      return Libm;
  for (const Builtin &Prefix : Table.ByPrefix)
    if (Name.starts_with(Prefix.Name))
      return {Name, Prefix.Class, Prefix.OnlyInOpenCL};
  if (IsIntrinsic)
    return {Name, Operation::FloatAdd};
  return {};
}

Operation classifyCall(const CallBase &Call) {
  Operation Class = findBuiltin(calleeName(Call)).Class;
  // A failed assertion or a throw is not part of the work.
  if (Class == Operation::Call &&
      isa<UnreachableInst>(Call.getParent()->back()))
    return Operation::Free;
  if (Call.getType()->isFPOrFPVectorTy())
    return Class;
  if (Class == Operation::FloatAdd)
    return Operation::IntAdd;
  return Class == Operation::MulAdd ? Operation::IntMul : Class;
}

} // namespace

StringRef calleeName(const Instruction &I) {
  if (auto *Call = dyn_cast<CallBase>(&I))
    if (auto *Callee = dyn_cast<Function>(Call->getCalledOperand()))
      return Callee->getName();
  return {};
}

StringRef builtinName(StringRef Symbol) { return findBuiltin(Symbol).Name; }

bool isOpenCLBuiltin(StringRef Symbol) {
  Builtin Found = findBuiltin(Symbol);
  if (Found.Name.empty() || Symbol.starts_with("llvm."))
    return false;
  // C has no overloads, so none of its built-ins is mangled.
  return Found.OnlyInOpenCL || !Symbol.starts_with(Found.Name);
}

bool isPureBuiltin(StringRef Symbol) {
  Operation Class = findBuiltin(Symbol).Class;
  return Class <= Operation::Shuffle || Class == Operation::MulAdd ||
         Class == Operation::WorkItem;
}

Operation classify(const Instruction &I) {
  switch (I.getOpcode()) {
  case Instruction::Mul:
    return Operation::IntMul;
  case Instruction::UDiv:
  case Instruction::SDiv:
  case Instruction::URem:
  case Instruction::SRem:
    // Every compiler turns division by a constant into shifts or a multiply.
    if (auto *Divisor = dyn_cast<ConstantInt>(I.getOperand(1)))
      return Divisor->getValue().isPowerOf2() ? Operation::IntAdd
                                              : Operation::IntMul;
    return Operation::IntDiv;
  case Instruction::FAdd:
  case Instruction::FSub:
  case Instruction::FNeg:
    return Operation::FloatAdd;
  case Instruction::FMul:
    return Operation::FloatMul;
  case Instruction::FDiv:
    if (auto *Divisor = dyn_cast<ConstantFP>(I.getOperand(1)))
      if (Divisor->getValueAPF().getExactInverse(nullptr))
        return Operation::FloatMul;
    return Operation::FloatDiv;
  case Instruction::FRem:
    return Operation::FloatDiv;
  case Instruction::ICmp:
  case Instruction::FCmp:
    return Operation::Compare;
  case Instruction::Select:
    return Operation::Select;
  case Instruction::FPToUI:
  case Instruction::FPToSI:
  case Instruction::UIToFP:
  case Instruction::SIToFP:
  case Instruction::FPTrunc:
  case Instruction::FPExt:
    return Operation::Convert;
  case Instruction::GetElementPtr:
    return Operation::Address;
  case Instruction::ExtractElement:
  case Instruction::InsertElement:
  case Instruction::ShuffleVector:
    return Operation::Shuffle;
  case Instruction::Load:
    return Operation::Load;
  case Instruction::Store:
    return Operation::Store;
  case Instruction::AtomicRMW:
  case Instruction::AtomicCmpXchg:
  case Instruction::Fence:
    return Operation::Atomic;
  case Instruction::Call:
    return classifyCall(cast<CallBase>(I));
  default:
    if (I.isTerminator() && I.getNumSuccessors() > 1)
      return Operation::Branch;
    return I.isBinaryOp() ? Operation::IntAdd : Operation::Free;
  }
}

unsigned laneCount(const Instruction &I) {
  Type *Worked = isa<StoreInst>(I) ? I.getOperand(0)->getType() : I.getType();
  auto *Vector = dyn_cast<FixedVectorType>(Worked);
  return Vector ? Vector->getNumElements() : 1;
}

bool usesDouble(const Instruction &I) {
  return I.getType()->getScalarType()->isDoubleTy();
}

} // namespace pydevmap
