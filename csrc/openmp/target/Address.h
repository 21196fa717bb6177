//===- Address.h - Which array a pointer in unoptimised code leads to -----===//

#ifndef PYDEVMAP_OPENMP_TARGET_ADDRESS_H
#define PYDEVMAP_OPENMP_TARGET_ADDRESS_H

#include "llvm/IR/InstrTypes.h"

#include <optional>

namespace pydevmap {

/// Root plus the first offset. Each further offset is added to the pointer that
/// is read there, so `grid->cells` is {grid, {8, 0}}.
struct Address {
  /// Looks through variables that are set once.
  static Address of(llvm::Value &Pointer, const llvm::DataLayout &Layout);
  /// The same, but for the start of the array that Pointer indexes.
  static Address ofArray(llvm::Value &Pointer, const llvm::DataLayout &Layout);

  /// This address, where its root has the value Given.
  Address withRoot(Address Given) const;
  /// This address, as seen from a root that has the value Given. Empty if it
  /// cannot be reached from there.
  std::optional<Address> from(const Address &Given, llvm::Value &Root) const;
  /// Whether the two differ at most by their last offset.
  bool isInSameArray(const Address &Other) const;

  llvm::Value *Root;
  std::vector<int64_t> Offsets = {0};
};

/// All the calls of F. Empty unless the file shows them: F is static, inline,
/// or beside `main`, and its address is not taken.
llvm::SmallVector<llvm::CallBase *> callersOf(llvm::Function &F);

} // namespace pydevmap

#endif
