//===- TokenWindows.h - Convolution and max pooling over token streams ----===//
//
// An embedding followed by a convolution equals one table per tap, indexed by
// token. Global max pooling needs each distinct window only once, and only a
// filter's winning window has a gradient. Training and builds share this code.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_MODEL_TOKENWINDOWS_H
#define PYDEVMAP_MODEL_TOKENWINDOWS_H

#include "llvm/ADT/ArrayRef.h"

#include <vector>

namespace pydevmap {

/// The distinct windows of one stream. A table has the shape
/// (vocabulary, Width, filters) and must have a row for every token.
class TokenWindows {
public:
  static constexpr uint32_t Padding = 0;

  /// Reads \p Tokens as if cut or padded to \p Length, at least \p Width.
  TokenWindows(llvm::ArrayRef<uint32_t> Tokens, size_t Width, size_t Length);

  /// Finds each filter's largest response, and the first window that gives it.
  void pool(const float *Table, size_t Filters, float *Maxima,
            uint32_t *Winners) const;

  /// Adds to \p TableGradient what pool's maxima pass back to the table.
  void addGradient(const float *MaximaGradient, const uint32_t *Winners,
                   size_t Filters, float *TableGradient) const;

  size_t size() const { return Rows.size() / Width; }

private:
  size_t Width;
  /// For each window and tap, token * Width + tap.
  std::vector<uint32_t> Rows;
};

} // namespace pydevmap

#endif
