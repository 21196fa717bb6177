//===- Aligner.cpp - Needleman-Wunsch scores ------------------------------===//

#include "align/Aligner.h"

#include <iterator>

using namespace pydevmap::align;

/// A long pattern is swept in strips whose masks about fill a level 2 cache.
/// This also keeps memory linear, whatever the size of the alphabet.
static constexpr size_t StripBytes = 512 << 10;
static constexpr size_t MinStripWords = 8, MaxStripWords = 32;
/// Patterns that need more masks than this do not share a sweep.
static constexpr size_t SharedStripBytes = 16 << 20;

/// The sum of the first \p Count rises of a word.
static int64_t sum(const Rises &Word, size_t Count) {
  const uint64_t Used = (uint64_t(1) << Count) - 1;
  // The masks are nested, so a rise's binary digits take two counts, not three.
  const uint64_t Twos = ~Word.AtMost1;
  const uint64_t Ones = ~(Word.AtMost0 ^ Word.AtMost1 ^ Word.AtMost2);
  return 2 * __builtin_popcountll(Twos & Used) +
         __builtin_popcountll(Ones & Used);
}

static int64_t weightAt(const Rises *Column, size_t Row) {
  int64_t Weight = 0;
  for (size_t Start = 0; Start < Row; Start += WordBits)
    Weight += sum(*Column++, std::min(WordBits, Row - Start));
  return Weight;
}

/// Padding matches nothing, so it needs no sweep: a best alignment leaves the
/// text at some row R >= TextSize, and mismatches the remaining rows with
/// padding. The text weighs at most 3 * TextSize, so rows past that never pay.
static size_t rowsBeforePadding(size_t PatternSize, size_t TextSize) {
  return std::min(PatternSize, MatchWeight * TextSize);
}

static double paddedSimilarity(const Rises *Column, size_t PatternSize,
                               size_t TextSize) {
  if (PatternSize == 0)
    return 1;
  // Gain is the weight at a row less the row's number, and Best its maximum.
  int64_t Gain = weightAt(Column, TextSize) - TextSize, Best = Gain;
  const size_t Rows = rowsBeforePadding(PatternSize, TextSize);
  for (size_t Row = TextSize; Row < Rows;) {
    const size_t Bit = Row % WordBits;
    const size_t Count = std::min(WordBits - Bit, Rows - Row);
    const Rises &Whole = Column[Row / WordBits];
    const Rises Word = {Whole.AtMost0 >> Bit, Whole.AtMost1 >> Bit,
                        Whole.AtMost2 >> Bit};
    // Only a rise of 2 or 3 can make a new maximum.
    uint64_t Peaks = ~Word.AtMost1 & ((uint64_t(1) << Count) - 1);
    if (Gain + 2 * __builtin_popcountll(Peaks) > Best)
      for (; Peaks; Peaks &= Peaks - 1) {
        const int64_t Cells = __builtin_ctzll(Peaks) + 1;
        Best = std::max(Best, Gain + sum(Word, Cells) - Cells);
      }
    Gain += sum(Word, Count) - int64_t(Count);
    Row += Count;
  }
  return double(Best - int64_t(PatternSize)) / PatternSize;
}

std::pair<size_t, size_t> pydevmap::align::trimCommonEnds(Sequence &A,
                                                          Sequence &B) {
  const size_t Head =
      std::mismatch(A.begin(), A.end(), B.begin(), B.end()).first - A.begin();
  A = A.slice(Head);
  B = B.slice(Head);
  using Backward = std::reverse_iterator<const Symbol *>;
  const size_t Tail = std::mismatch(Backward(A.end()), Backward(A.begin()),
                                    Backward(B.end()), Backward(B.begin()))
                          .first -
                      Backward(A.end());
  A = A.slice(0, A.size() - Tail);
  B = B.slice(0, B.size() - Tail);
  return {Head, Tail};
}

void Aligner::sweep(Sequence Pattern, Sequence Text) {
  const size_t Lanes = Isa.Lanes;
  Column.assign(wordsFor(Pattern.size()) + Lanes, {~0ULL, ~0ULL, ~0ULL});
  if (Text.empty())
    return;
  const size_t StripWords =
      std::clamp(StripBytes / (AlphabetSize * Lanes * sizeof(uint64_t)),
                 MinStripWords, MaxStripWords);
  Edge.assign(Text.size(), 0);
  Scratch.assign(3 * StripWords * Lanes);
  std::vector<Sequence> Pieces;
  for (Rises *Out = Column.data(); !Pattern.empty();) {
    Poll();
    const size_t Words =
        std::min(StripWords, (wordsFor(Pattern.size()) + Lanes - 1) / Lanes);
    Pieces.clear();
    for (size_t Lane = 0; Lane < Lanes; ++Lane) {
      Pieces.push_back(Pattern.slice(0, Words * WordBits));
      Pattern = Pattern.slice(Words * WordBits);
    }
    Patterns.assign(Pieces);
    Isa.sweepStacked(Patterns, Text, Edge.data(), Scratch.data(), Out);
    Out += Words * Lanes;
  }
}

int64_t Aligner::score(Sequence A, Sequence B) {
  const auto [Head, Tail] = trimCommonEnds(A, B);
  if (A.size() < B.size())
    std::swap(A, B);
  sweep(A, B);
  return int64_t(Head + Tail) + weightAt(Column.data(), A.size()) -
         int64_t(A.size() + B.size());
}

double Aligner::similarity(Sequence A, Sequence B) {
  if (A.size() < B.size())
    std::swap(A, B);
  sweep(A.slice(0, rowsBeforePadding(A.size(), B.size())), B);
  return paddedSimilarity(Column.data(), A.size(), B.size());
}

std::vector<double>
Aligner::similarities(const std::vector<Sequence> &Longer,
                      const std::vector<Sequence> &Shorter) {
  const size_t Lanes = Isa.Lanes;
  const size_t Rows =
      rowsBeforePadding(Longer.front().size(), Shorter.front().size());
  std::vector<double> Result;
  const size_t MaskRows = std::min(AlphabetSize, Rows * Lanes);
  if (MaskRows * wordsFor(Rows) * Lanes * sizeof(uint64_t) > SharedStripBytes) {
    for (Sequence Text : Shorter)
      for (Sequence Pattern : Longer)
        Result.push_back(similarity(Pattern, Text));
    return Result;
  }

  std::vector<Sequence> Heads;
  for (Sequence Pattern : Longer)
    Heads.push_back(Pattern.slice(0, Rows));
  Patterns.assign(Heads);
  Scratch.assign(3 * Patterns.words() * Lanes);
  Column.resize(Patterns.words() * Lanes);
  for (Sequence Text : Shorter) {
    Poll();
    const size_t Words = wordsFor(rowsBeforePadding(Rows, Text.size()));
    Isa.sweepApart(Patterns, Words, Text, Scratch.data(), Column.data());
    for (size_t Lane = 0; Lane < Lanes; ++Lane)
      Result.push_back(paddedSimilarity(Column.data() + Lane * Words,
                                        Longer[Lane].size(), Text.size()));
  }
  return Result;
}

std::vector<int64_t> Aligner::prefixWeights(Sequence Pattern, Sequence Text) {
  sweep(Pattern, Text);
  std::vector<int64_t> Weights(Pattern.size() + 1);
  for (size_t Row = 0; Row < Pattern.size(); ++Row)
    Weights[Row + 1] = Weights[Row] + Column[Row / WordBits].at(Row % WordBits);
  return Weights;
}
