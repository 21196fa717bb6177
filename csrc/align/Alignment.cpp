//===- Alignment.cpp - A best alignment of two sequences ------------------===//
//
// Hirschberg's method: sweep half of one sequence forwards and half backwards,
// split the other where the two weights add up to most, and recurse.
//
//===----------------------------------------------------------------------===//

#include "align/Alignment.h"

using namespace pydevmap::align;

/// Up to this many cells, filling a table is quicker than another split.
static constexpr size_t SmallTable = 1024;

static void alignByTable(Sequence A, Sequence B, std::string &Steps) {
  // Cell (I, J) weighs the suffixes, so that the path is read off forwards.
  const size_t Width = B.size() + 1;
  std::vector<int> Table((A.size() + 1) * Width);
  auto At = [&](size_t I, size_t J) -> int & { return Table[I * Width + J]; };
  auto Paired = [&](size_t I, size_t J) {
    return At(I + 1, J + 1) + (A[I] == B[J] ? MatchWeight : MismatchWeight);
  };
  for (size_t I = A.size(); I--;)
    for (size_t J = B.size(); J--;)
      At(I, J) = std::max({Paired(I, J), At(I + 1, J), At(I, J + 1)});

  size_t I = 0, J = 0;
  while (I < A.size() && J < B.size()) {
    if (At(I, J) == Paired(I, J)) {
      Steps += A[I++] == B[J++] ? '=' : 'X';
    } else if (At(I, J) == At(I + 1, J)) {
      Steps += 'D';
      ++I;
    } else {
      Steps += 'I';
      ++J;
    }
  }
  Steps.append(A.size() - I, 'D').append(B.size() - J, 'I');
}

static std::vector<Symbol> reversed(Sequence S) {
  return {std::make_reverse_iterator(S.end()),
          std::make_reverse_iterator(S.begin())};
}

/// The row at which a best path passes column \p Middle.
static size_t crossing(Aligner &Scorer, Sequence A, Sequence B, size_t Middle) {
  const auto Before = Scorer.prefixWeights(A, B.slice(0, Middle));
  const auto After =
      Scorer.prefixWeights(reversed(A), reversed(B.slice(Middle)));
  auto Through = [&](size_t Row) {
    return Before[Row] + After[A.size() - Row];
  };
  size_t Best = 0;
  for (size_t Row = 1; Row <= A.size(); ++Row)
    if (Through(Row) > Through(Best))
      Best = Row;
  return Best;
}

static void alignInto(Aligner &Scorer, Sequence A, Sequence B,
                      std::string &Steps) {
  const auto [Head, Tail] = trimCommonEnds(A, B);
  Steps.append(Head, '=');
  if (B.size() < 2 || A.size() * B.size() <= SmallTable) {
    alignByTable(A, B, Steps);
  } else {
    const size_t Middle = B.size() / 2, Row = crossing(Scorer, A, B, Middle);
    alignInto(Scorer, A.slice(0, Row), B.slice(0, Middle), Steps);
    alignInto(Scorer, A.slice(Row), B.slice(Middle), Steps);
  }
  Steps.append(Tail, '=');
}

std::string pydevmap::align::alignment(Aligner &Scorer, Sequence A,
                                       Sequence B) {
  std::string Steps;
  alignInto(Scorer, A, B, Steps);
  return Steps;
}
