//===- SourceNames.h - What the source calls a region's bounds ------------===//

#ifndef PYDEVMAP_OPENMP_WORK_SOURCENAMES_H
#define PYDEVMAP_OPENMP_WORK_SOURCENAMES_H

#include "ir/Kernel.h"

namespace llvm {
class DILocalVariable;
class DIType;
class Value;
} // namespace llvm

namespace pydevmap {

class Flattener;

class SourceNames {
public:
  SourceNames(const Kernel &K, const Flattener *Copier);

  /// Such as "job->rows", for a captured value or an early load. Empty where
  /// there is no debug information, or no expression for it.
  /// The second text is the cast that makes a pointer a number.
  std::pair<std::string, std::string> textOf(llvm::Value *V);

private:
  struct Lvalue {
    std::string Text;
    const llvm::DIType *Type = nullptr;
  };

  Lvalue valueOf(llvm::Value *V);
  Lvalue objectAt(llvm::Value *Base);

  const Flattener *Copier;
  std::map<unsigned, const llvm::DILocalVariable *> Parameters;
};

} // namespace pydevmap

#endif
