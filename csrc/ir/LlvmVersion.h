//===- LlvmVersion.h - Every difference between LLVM versions -------------===//

#ifndef PYDEVMAP_IR_LLVMVERSION_H
#define PYDEVMAP_IR_LLVMVERSION_H

#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Attributes.h"
#include "llvm/Support/ModRef.h"
#include "llvm/TargetParser/Triple.h"

#if LLVM_VERSION_MAJOR >= 22
#define PYDEVMAP_PASS_PLUGIN_HEADER "llvm/Plugins/PassPlugin.h"
#else
#define PYDEVMAP_PASS_PLUGIN_HEADER "llvm/Passes/PassPlugin.h"
#endif

namespace pydevmap {

/// A triple in the form that modules and target machines take.
#if LLVM_VERSION_MAJOR >= 21
inline llvm::Triple tripleArgument(const llvm::Triple &T) { return T; }
#else
inline std::string tripleArgument(const llvm::Triple &T) { return T.str(); }
#endif

inline llvm::Attribute notCaptured(llvm::LLVMContext &Context) {
#if LLVM_VERSION_MAJOR >= 21
  return llvm::Attribute::getWithCaptureInfo(Context,
                                             llvm::CaptureInfo::none());
#else
  return llvm::Attribute::get(Context, llvm::Attribute::NoCapture);
#endif
}

} // namespace pydevmap

#endif
