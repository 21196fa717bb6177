//===- Signature.h - What it takes to launch an OpenCL kernel -------------===//

#ifndef PYDEVMAP_DIALECTS_OPENCL_SIGNATURE_H
#define PYDEVMAP_DIALECTS_OPENCL_SIGNATURE_H

#include <cstdint>
#include <string>
#include <vector>

namespace llvm {
class Module;
} // namespace llvm

namespace pydevmap {

struct KernelParameter {
  /// Empty unless the module was compiled with -cl-kernel-arg-info.
  std::string Name;
  /// "private", "global", "constant" or "local".
  std::string Space;
  /// A scalar, vector, struct or image, with typedefs resolved and no `*`.
  std::string Type;
  bool ReadOnly = false, WriteOnly = false;
};

struct KernelSignature {
  std::string Name;
  std::vector<KernelParameter> Parameters;
  /// The axes up to the last whose id the kernel, or a callee, asks for.
  unsigned Dimensions = 1;
  /// From reqd_work_group_size, for those axes; or empty.
  std::vector<uint64_t> RequiredLocal;
};

std::vector<KernelSignature> readSignatures(const llvm::Module &M);

} // namespace pydevmap

#endif
