//===- Aligner.h - Needleman-Wunsch scores ----------------------*- C++ -*-===//

#ifndef PYDEVMAP_ALIGN_ALIGNER_H
#define PYDEVMAP_ALIGN_ALIGNER_H

#include "align/Sweep.h"

#include <functional>

namespace pydevmap::align {

/// Scores sequences over one alphabet, reusing its buffers: one to a thread.
///
/// A similarity is the measure of Parisi et al., "Making the Most of Scarce
/// Input Data in Deep Learning-based Source Code Classification for
/// Heterogeneous Device Mapping" (2022), section III-A: the shorter sequence is
/// padded to the longer's length, and the score is divided by that length.
class Aligner {
public:
  /// \p Poll is called between pieces of work, and may throw to abandon it.
  Aligner(const InstructionSet &Isa, size_t AlphabetSize,
          std::function<void()> Poll)
      : Isa(Isa), AlphabetSize(AlphabetSize), Poll(std::move(Poll)),
        Patterns(Isa.Lanes, AlphabetSize) {}

  int64_t score(Sequence A, Sequence B);
  double similarity(Sequence A, Sequence B);

  /// The similarity of each of \p Shorter to each of \p Longer, in that order
  /// of indices. Both are sorted longest first; \p Longer has one a lane.
  std::vector<double> similarities(const std::vector<Sequence> &Longer,
                                   const std::vector<Sequence> &Shorter);

  /// The weight (see Sweep.h) of each prefix of \p Pattern against \p Text.
  std::vector<int64_t> prefixWeights(Sequence Pattern, Sequence Text);

private:
  /// Leaves the last column of the table in Column.
  void sweep(Sequence Pattern, Sequence Text);

  const InstructionSet &Isa;
  size_t AlphabetSize;
  std::function<void()> Poll;
  Strip Patterns;
  AlignedWords Scratch;
  std::vector<Rises> Column;
  std::vector<uint8_t> Edge;
};

/// Drops the symbols that \p A and \p B share at their start, and then at
/// their end, which some best alignment matches. Returns how many of each.
std::pair<size_t, size_t> trimCommonEnds(Sequence &A, Sequence &B);

} // namespace pydevmap::align

#endif
