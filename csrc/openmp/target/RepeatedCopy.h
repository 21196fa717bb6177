//===- RepeatedCopy.h - Copies that a data region around a loop would save ===//

#ifndef PYDEVMAP_OPENMP_TARGET_REPEATEDCOPY_H
#define PYDEVMAP_OPENMP_TARGET_REPEATEDCOPY_H

#include "openmp/target/Launch.h"

namespace pydevmap {

/// Arrays that each round of a loop copies again, while the host is not seen to
/// use them. The loop is around the launch, or around the one call that leads
/// to it.
struct RepeatedCopy {
  static std::optional<RepeatedCopy> of(const Launch &Copying);

  const llvm::Function *Holder;
  /// The loop's line, or 0.
  unsigned Line = 0;
  /// As the clauses name them; empty without debug information.
  std::vector<std::string> Arrays = {};
  /// Their part of the bytes that the launch copies.
  double Share = 0;
};

} // namespace pydevmap

#endif
