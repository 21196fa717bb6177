//===- Strip.h - Patterns as bit masks, one to a SIMD lane ------*- C++ -*-===//

#ifndef PYDEVMAP_ALIGN_STRIP_H
#define PYDEVMAP_ALIGN_STRIP_H

#include "align/Sequence.h"

namespace pydevmap::align {

/// Pattern positions in a 64-bit word. The top bit receives the carry.
constexpr size_t WordBits = 63;

constexpr size_t wordsFor(size_t Positions) {
  return (Positions + WordBits - 1) / WordBits;
}

/// Zeroed words that start on a cache line.
class AlignedWords {
public:
  void assign(size_t Count);
  uint64_t *data() const { return First; }

private:
  std::vector<uint64_t> Storage;
  uint64_t *First = nullptr;
};

/// For each symbol, the positions at which each lane's pattern holds it.
class Strip {
public:
  Strip(size_t Lanes, size_t AlphabetSize)
      : Lanes(Lanes), RowOf(AlphabetSize) {}

  /// Takes one pattern a lane; the first is the longest.
  void assign(const std::vector<Sequence> &Patterns);

  size_t words() const { return Words; }

  /// The masks of \p S, indexed by word and then by lane.
  const uint64_t *matches(Symbol S) const {
    return Masks.data() + RowOf[S] * Words * Lanes;
  }

private:
  size_t Lanes;
  size_t Words = 0;
  /// Symbols that no pattern holds share row 0, so the table is never larger
  /// than the patterns' own alphabet needs.
  std::vector<uint32_t> RowOf;
  std::vector<Symbol> Present;
  AlignedWords Masks;
};

} // namespace pydevmap::align

#endif
