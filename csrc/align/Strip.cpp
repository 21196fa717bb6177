//===- Strip.cpp - Patterns as bit masks, one to a SIMD lane --------------===//

#include "align/Strip.h"

#include <memory>

using namespace pydevmap::align;

void AlignedWords::assign(size_t Count) {
  constexpr size_t CacheLine = 64;
  Storage.assign(Count + CacheLine / sizeof(uint64_t), 0);
  void *Start = Storage.data();
  size_t Space = Storage.size() * sizeof(uint64_t);
  First = static_cast<uint64_t *>(
      std::align(CacheLine, Count * sizeof(uint64_t), Start, Space));
}

void Strip::assign(const std::vector<Sequence> &Patterns) {
  for (Symbol S : Present)
    RowOf[S] = 0;
  Present.clear();
  for (Sequence Pattern : Patterns)
    for (Symbol S : Pattern)
      if (!RowOf[S]) {
        Present.push_back(S);
        RowOf[S] = Present.size();
      }

  Words = wordsFor(Patterns.front().size());
  const size_t RowSize = Words * Lanes;
  Masks.assign((Present.size() + 1) * RowSize);
  for (size_t Lane = 0; Lane < Patterns.size(); ++Lane)
    for (size_t Word = 0; Word < Words; ++Word) {
      uint64_t *Column = Masks.data() + Word * Lanes + Lane;
      uint64_t Bit = 1;
      for (Symbol S : Patterns[Lane].slice(Word * WordBits, WordBits)) {
        Column[RowOf[S] * RowSize] |= Bit;
        Bit <<= 1;
      }
    }
}
