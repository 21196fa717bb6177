//===- Sweep.h - Bit-parallel Needleman-Wunsch ------------------*- C++ -*-===//
//
// A match scores +1; a mismatch or a gap scores -1. Adding i + j to cell (i, j)
// gives an equivalent problem in which a match weighs 3, a mismatch 1 and a gap
// 0. Its table never falls, and neighbours differ by at most 3. A sweep holds
// one column as these rises, a bit a cell in each of three masks, and moves it
// across the text with logic and additions, as Myers did for edit distance.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_ALIGN_SWEEP_H
#define PYDEVMAP_ALIGN_SWEEP_H

#include "align/Strip.h"

#include <string_view>

namespace pydevmap::align {

constexpr int MatchWeight = 3;
constexpr int MismatchWeight = 1;

/// How much each of WordBits cells of a column exceeds the cell above it.
struct Rises {
  uint64_t AtMost0, AtMost1, AtMost2;

  int at(size_t Bit) const {
    return 3 - int((AtMost0 >> Bit & 1) + (AtMost1 >> Bit & 1) +
                   (AtMost2 >> Bit & 1));
  }
};

/// The sweeps for one instruction set. Each writes the last column of lane L
/// from Out[L * Words] on, and needs 3 * Words * Lanes words of Scratch.
struct InstructionSet {
  std::string_view Name;
  size_t Lanes;

  /// The lanes hold unrelated patterns, of which the first \p Words words meet
  /// the text.
  void (*sweepApart)(const Strip &Patterns, size_t Words, Sequence Text,
                     uint64_t *Scratch, Rises *Out);

  /// The lanes hold successive pieces of one pattern. \p Edge has the rises
  /// along the row above them, and receives those along their last row.
  void (*sweepStacked)(const Strip &Pieces, Sequence Text, uint8_t *Edge,
                       uint64_t *Scratch, Rises *Out);
};

/// Those that this processor runs, the fastest first.
const std::vector<InstructionSet> &instructionSets();

} // namespace pydevmap::align

#endif
