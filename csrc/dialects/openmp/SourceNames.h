//===- SourceNames.h - What the source calls a region's bounds ------------===//

#ifndef PYDEVMAP_DIALECTS_OPENMP_SOURCENAMES_H
#define PYDEVMAP_DIALECTS_OPENMP_SOURCENAMES_H

#include "dialects/openmp/RegionFacts.h"

namespace llvm {
class DILocalVariable;
class DIType;
class Value;
} // namespace llvm

namespace pydevmap {

class SourceNames {
public:
  explicit SourceNames(const Kernel &K);

  /// Such as "job->rows", for a captured value or an early load. Empty where
  /// there is no debug information, or no expression for it.
  std::string textOf(llvm::Value *V);

private:
  struct Lvalue {
    std::string Text;
    const llvm::DIType *Type = nullptr;
  };

  Lvalue valueOf(llvm::Value *V);
  Lvalue objectAt(llvm::Value *Base);

  const Kernel &K;
  std::map<unsigned, const llvm::DILocalVariable *> Parameters;
};

} // namespace pydevmap

#endif
