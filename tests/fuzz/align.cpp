// sources: csrc/align/Aligner.cpp csrc/align/Alignment.cpp csrc/align/Matrix.cpp csrc/align/Strip.cpp csrc/align/Sweep.cpp
//
// Cuts the input into sequences, and holds every instruction set to a plain
// dynamic program.

#include "align/Alignment.h"
#include "align/Matrix.h"

#include <cstdlib>

using namespace pydevmap::align;

static constexpr Symbol Separator = 255, Padding = 256;

static int plainScore(const std::vector<Symbol> &A,
                      const std::vector<Symbol> &B) {
  std::vector<int> Row(B.size() + 1);
  for (size_t J = 0; J < Row.size(); ++J)
    Row[J] = -int(J);
  for (Symbol S : A) {
    int Diagonal = Row[0]--;
    for (size_t J = 1; J < Row.size(); ++J) {
      const int Paired = Diagonal + (S == B[J - 1] ? 1 : -1);
      Diagonal = Row[J];
      Row[J] = std::max(Paired, std::max(Row[J], Row[J - 1]) - 1);
    }
  }
  return Row.back();
}

static double plainSimilarity(std::vector<Symbol> A, std::vector<Symbol> B) {
  const size_t Length = std::max(A.size(), B.size());
  A.resize(Length, Padding);
  B.resize(Length, Padding);
  return Length ? double(plainScore(A, B)) / Length : 1;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  std::vector<std::vector<Symbol>> All(1);
  for (size_t I = 0; I < std::min<size_t>(Size, 700); ++I)
    if (Data[I] == Separator && All.size() < 12)
      All.emplace_back();
    else
      All.back().push_back(Data[I]);

  std::vector<double> Expected, Matrix(All.size() * All.size());
  for (const auto &A : All)
    for (const auto &B : All)
      Expected.push_back(&A == &B ? 1 : plainSimilarity(A, B));
  const int Score = plainScore(All.front(), All.back());

  for (const InstructionSet &Isa : instructionSets()) {
    similarityMatrix(
        Isa, Padding, {All.begin(), All.end()}, 1, [](size_t, size_t) {},
        Matrix.data());
    Aligner Scorer(Isa, Padding, [] {});
    const std::string Steps = alignment(Scorer, All.front(), All.back());
    const int Matches = std::count(Steps.begin(), Steps.end(), '=');
    if (Matrix != Expected || Scorer.score(All.front(), All.back()) != Score ||
        2 * Matches - int(Steps.size()) != Score)
      std::abort();
  }
  return 0;
}
