//===- Assembly.cpp - The run-time functions that C cannot express --------===//

#include "runtime/Assembly.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace pydevmap {
namespace {

struct Routine {
  StringRef Name, X86, AArch64;
};

// A debugger or an unwinder stops at an undefined or null return address.
constexpr StringLiteral SwitchX86 = R"(
  .cfi_undefined %rip
  pushq %rbp
  pushq %rbx
  pushq %r12
  pushq %r13
  pushq %r14
  pushq %r15
  movq %rsp, (%rdi)
  movq %rsi, %rsp
  testq %rdx, %rdx
  jz 2f
  movq %rcx, %rdi
  xorl %ebp, %ebp
  pushq %rbp
  jmpq *%rdx
2:
  popq %r15
  popq %r14
  popq %r13
  popq %r12
  popq %rbx
  popq %rbp
  retq)";

constexpr StringLiteral SwitchAArch64 = R"(
  .cfi_undefined x30
  stp x29, x30, [sp, #-160]!
  stp x19, x20, [sp, #16]
  stp x21, x22, [sp, #32]
  stp x23, x24, [sp, #48]
  stp x25, x26, [sp, #64]
  stp x27, x28, [sp, #80]
  stp d8, d9, [sp, #96]
  stp d10, d11, [sp, #112]
  stp d12, d13, [sp, #128]
  stp d14, d15, [sp, #144]
  mov x9, sp
  str x9, [x0]
  mov sp, x1
  cbz x2, 2f
  mov x0, x3
  mov x29, xzr
  mov x30, xzr
  mov x16, x2
  br x16
2:
  ldp x19, x20, [sp, #16]
  ldp x21, x22, [sp, #32]
  ldp x23, x24, [sp, #48]
  ldp x25, x26, [sp, #64]
  ldp x27, x28, [sp, #80]
  ldp d8, d9, [sp, #96]
  ldp d10, d11, [sp, #112]
  ldp d12, d13, [sp, #128]
  ldp d14, d15, [sp, #144]
  ldp x29, x30, [sp], #160
  ret)";

// MXCSR is in the low half, and the x87 unit's flags are in the high one.
constexpr StringLiteral GetFlagsX86 = R"(
  stmxcsr -8(%rsp)
  fnstsw %ax
  movzbl %al, %eax
  shlq $$32, %rax
  movl -8(%rsp), %ecx
  orq %rcx, %rax
  retq)";

// Writing the x87 unit's flags is slow, and seldom needed.
constexpr StringLiteral SetFlagsX86 = R"(
  movl %edi, -8(%rsp)
  ldmxcsr -8(%rsp)
  shrq $$32, %rdi
  fnstsw %ax
  cmpb %al, %dil
  je 2f
  fnstenv -40(%rsp)
  movb %dil, -36(%rsp)
  fldenv -40(%rsp)
2:
  retq)";

// On a processor with no shadow stack, rdsspq and chkfeat do nothing.
constexpr StringLiteral ShadowStackX86 = R"(
  xorl %ecx, %ecx
  xorl %eax, %eax
  .byte 0xf3, 0x48, 0x0f, 0x1e, 0xc9
  testq %rcx, %rcx
  setnz %al
  retq)";

constexpr StringLiteral ShadowStackAArch64 = R"(
  mov x16, #1
  hint #40
  eor w0, w16, #1
  ret)";

// Where the counter has a rate of its own, it is scaled to that of price.h.
constexpr StringLiteral CyclesAArch64 = R"(
  mrs x0, cntvct_el0
  mrs x1, cntfrq_el0
  mov x2, #0x9b000000
  udiv x1, x2, x1
  mul x0, x0, x1
  ret)";

// The low half of the first argument has x86's number, and the high half Arm's.
constexpr StringLiteral SystemCallX86 = R"(
  movzwl %di, %eax
  movq %rsi, %rdi
  movq %rdx, %rsi
  movq %rcx, %rdx
  movq %r8, %r10
  syscall
  retq)";

constexpr StringLiteral SystemCallAArch64 = R"(
  lsr w8, w0, #16
  mov x0, x1
  mov x1, x2
  mov x2, x3
  mov x3, x4
  svc #0
  ret)";

constexpr Routine Routines[] = {
    {"machine_cycles", "rdtsc\nshlq $$32, %rdx\norq %rdx, %rax\nretq",
     CyclesAArch64},
    {"machine_call", SystemCallX86, SystemCallAArch64},
    {"machine_switch", SwitchX86, SwitchAArch64},
    {"machine_get_flags", GetFlagsX86, "mrs x0, fpsr\nret"},
    {"machine_set_flags", SetFlagsX86, "msr fpsr, x0\nret"},
    {"machine_has_shadow_stack", ShadowStackX86, ShadowStackAArch64}};

} // namespace

bool canReplayOn(const Triple &Target) {
  return Target.isOSLinux() && !Target.isAndroid() &&
         ((Target.getArch() == Triple::x86_64 && !Target.isX32()) ||
          (Target.getArch() == Triple::aarch64 &&
           Target.getEnvironment() != Triple::GNUILP32));
}

void defineInAssembly(Function &F, const Triple &Target) {
  for (const Routine &Each : Routines) {
    if (F.getName() != Each.Name || !F.isDeclaration())
      continue;
    IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &F));
    B.CreateCall(InlineAsm::get(FunctionType::get(B.getVoidTy(), false),
                                Target.isX86() ? Each.X86 : Each.AArch64,
                                "~{memory}", /*hasSideEffects=*/true));
    B.CreateUnreachable();
    for (auto Kind : {Attribute::Naked, Attribute::NoInline,
                      Attribute::OptimizeNone, Attribute::NoUnwind})
      F.addFnAttr(Kind);
  }
}

} // namespace pydevmap
