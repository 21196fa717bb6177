//===- ThreadState.cpp - Hide added code from errno and the flags ---------===//
//
// fegetenv is in libm, which a program need not link, so this uses assembly.
//
//===----------------------------------------------------------------------===//

#include "knobs/device/ThreadState.h"
#include "runtime/CallRuntime.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// Each moves the flags to or from the 64-bit register $0.
struct Assembly {
  StringRef Save, Restore, Register;
};

std::optional<Assembly> assemblyFor(const Triple &Target) {
  // This also masks traps. A function that makes calls has no red zone, and the
  // last pop gives $0 its own value.
  if (Target.getArch() == Triple::x86_64 && !Target.isX32())
    return Assembly{"pushq $$0x1f80; stmxcsr 4(%rsp); ldmxcsr (%rsp); popq $0",
                    "pushq $0; ldmxcsr 4(%rsp); popq $0", "r"};
  if (Target.isAArch64())
    return Assembly{"mrs $0, fpsr", "msr fpsr, $0", "r"};
  if (Target.isPPC64())
    return Assembly{"mffs $0", "mtfsf 255, $0", "d"};
  return std::nullopt;
}

Triple targetAt(IRBuilder<> &B) {
  return Triple(B.GetInsertBlock()->getModule()->getTargetTriple());
}

Value *emit(IRBuilder<> &B, StringRef Text, const Twine &Operand, Type *Result,
            ArrayRef<Value *> Input) {
  SmallVector<Type *, 1> Types(Input.size(),
                               Input.empty() ? nullptr : Input[0]->getType());
  return B.CreateCall(InlineAsm::get(FunctionType::get(Result, Types, false),
                                     Text, (Operand + ",~{memory}").str(),
                                     /*hasSideEffects=*/true),
                      Input);
}

} // namespace

ThreadState::ThreadState(IRBuilder<> &B) {
  if (targetAt(B).isOSLinux())
    Errno = callRuntime(B, "save_errno", {});
  if (std::optional<Assembly> Code = assemblyFor(targetAt(B)))
    Flags = emit(B, Code->Save, "=" + Code->Register,
                 Code->Register == "d" ? B.getDoubleTy() : B.getInt64Ty(), {});
}

void ThreadState::restore(IRBuilder<> &B) const {
  if (Errno)
    callRuntime(B, "restore_errno", Errno);
  if (std::optional<Assembly> Code = assemblyFor(targetAt(B)))
    emit(B, Code->Restore, Code->Register, B.getVoidTy(), Flags);
}

} // namespace pydevmap
