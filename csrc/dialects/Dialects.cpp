//===- Dialects.cpp - The list of dialects --------------------------------===//

#include "ir/Dialect.h"

using namespace llvm;

namespace pydevmap {

const Dialect *openCL(), *cuda(), *openMP(), *ompTarget(), *pmsis();

ArrayRef<const Dialect *> dialects() {
  static const Dialect *const All[] = {openCL(), cuda(), ompTarget(), openMP(),
                                       pmsis()};
  return All;
}

std::vector<Kernel> findKernels(Module &M) {
  std::vector<Kernel> Found;
  for (const Dialect *Language : dialects())
    Language->findKernels(M, Found);
  return Found;
}

} // namespace pydevmap
