//===- DeviceLibrary.cpp - NVIDIA's and AMD's built-ins, in OpenCL's words ===//

#include "dialects/cuda/DeviceLibrary.h"
#include "ir/Operation.h"
#include "ir/canonical/Flattener.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace pydevmap {
namespace {

struct Equivalents {
  StringRef InOpenCL;
  /// Separated by spaces. Each is the start of a name without its library's.
  StringRef Starts;
};

/// The first match counts. A function that has OpenCL's name needs no entry.
const Equivalents Table[] = {
    {"get_local_id", "read.ptx.sreg.tid. %tid. workitem.id."},
    {"get_group_id", "read.ptx.sreg.ctaid. %ctaid. workgroup.id."},
    {"get_local_size", "read.ptx.sreg.ntid. %ntid."},
    {"get_num_groups", "read.ptx.sreg.nctaid. %nctaid."},
    {"get_sub_group_local_id", "read.ptx.sreg.laneid %laneid lane_u32 mbcnt."},
    {WarpSize, "read.ptx.sreg.warpsize wavefrontsize"},
    {"get_work_dim", "read.ptx.sreg. % activemask s.memtime s.memrealtime"},
    {"work_group_any", "barrier0. barrier.cta.red. wgred_"},
    {"sub_group_barrier", "bar.warp. wave.barrier"},
    {"barrier", "barrier bar. s.barrier"},
    {"mem_fence", "membar. fence."},
    {"sub_group_shuffle", "shfl. ds.bpermute ds.permute ds.swizzle readlane "
                          "readfirstlane mov.dpp update.dpp permlane"},
    {"sub_group_any",
     "vote. match. redux. ballot icmp. fcmp. wfany_ wfall_ wfred_"},
    {"atomic_add", "atomic. atomic_ global.atomic. flat.atomic. ds.fadd"},
    {"read_image", "tex. tld4. suld. image_sample image_load image_gather"},
    {"write_image", "sust. image_store"},
    {"printf", "printf_ fprintf_"},
    {"malloc", "dm_"},
    {PlainLoad, "ldg.global. ldu.global."},
    {BitCast, "float_as_ int_as_ uint_as_ double_as_ longlong_as_"},
    {"convert_int", "double2 float2 half2 int2 uint2 ll2 ull2 hiloint2 cvt "
                    "d2 f2 i2 ui2 lohi."},
    {"fma", "fmaf"},
    {"mul24", "umul24 mul24"},
    {"mul_hi", "mulhi umulhi mul64hi umul64hi dmul_ fmul_ mul_ mul."},
    {"divide", "fdiv ddiv_ div_ div. frcp_ drcp_ rcp"},
    {"sqrt", "sqrt fsqrt_ dsqrt_"},
    {"rsqrt", "rsq frsqrt_ rcbrt"},
    {"exp2", "ex2."},
    {"log2", "lg2."},
    {"sincos", "sincospi"},
    {"erfc", "erfinv erfcinv erfcx normcdf ncdf"},
    {"tgamma", "cyl_bessel i0 i1 j0 j1 jn y0 y1 yn"},
    {"length", "norm rnorm len rlen rhypot"},
    {"ldexp", "scalb"},
    {"min", "umin llmin ullmin"},
    {"max", "umax llmax ullmax"},
    {"clamp", "saturate fmed3"},
    {"isfinite", "finite isfinite"},
    {"isinf", "isinf"},
    {"isnan", "isnan class."},
    {"signbit", "signbit"},
    {"popcount", "popc"},
    {"clz", "clz ffs"},
    {"rotate", "brev byte_perm prmt perm alignb ubfe sbfe"},
    {"hadd",
     "uhadd urhadd sad usad dadd_ fadd_ dsub_ fsub_ add_ add. sub_ sub. mov. "
     "vabs vadd vavg vcmp vhadd vmax vmin vneg vsad vset vsub"}};

constexpr StringLiteral Libraries[] = {"llvm.nvvm.", "llvm.amdgcn.", "__nv_",
                                       "__ocml_", "__ockl_"};

/// PTX names its instructions as NVVM does its intrinsics. For a read of a
/// special register, this gives the register. Declarations and moves beside
/// it, as NVIDIA's headers have to unpack pairs of halves, cost nothing.
StringRef oneInstruction(StringRef Text) {
  StringRef Move, Work;
  for (StringRef Statement : split(Text, ';')) {
    Statement = Statement.trim("{} \t\n");
    if (Statement.starts_with("mov."))
      Move = Statement;
    else if (Statement.empty() || Statement.starts_with(".reg"))
      continue;
    else if (Work.empty())
      Work = Statement;
    else
      return {};
  }
  StringRef Assembly = Work.empty() ? Move : Work;
  size_t Register = Assembly.find('%');
  return Assembly.starts_with("mov.") && Register != StringRef::npos
             ? Assembly.substr(Register)
             : Assembly;
}

} // namespace

StringRef openCLNameOf(StringRef Symbol) {
  if (Symbol == "vprintf")
    return "printf";
  if (Symbol.consume_front(AssemblyPrefix))
    Symbol = oneInstruction(Symbol);
  else if (none_of(Libraries, [&](StringRef Start) {
             return Symbol.consume_front(Start);
           }))
    return {};
  Symbol.consume_front("fast_");
  Symbol.consume_front("native_");
  // Types and rounding modes follow the name, as in exp_f32 and sin.approx.f.
  StringRef Stem = Symbol.starts_with("get_")
                       ? Symbol
                       : Symbol.take_front(Symbol.find_first_of("._"));
  StringRef Same = builtinName(Stem);
  if (!Same.empty() && (Stem == Symbol || isPureBuiltin(Same)))
    return Same;
  for (const Equivalents &Row : Table)
    for (StringRef Start : split(Row.Starts, ' '))
      if (Symbol.starts_with(Start))
        return Row.InOpenCL;
  return {};
}

} // namespace pydevmap
