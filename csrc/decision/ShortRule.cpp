//===- ShortRule.cpp - The few runs that best copy a row of answers -------===//

#include "decision/Rule.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

using namespace llvm;

namespace pydevmap {
namespace {

constexpr size_t UsualSteps = 3, MostSteps = 5;
/// The loss that a step must save: up to the usual number, and beyond it.
constexpr double UsualPrice = 0.1, FurtherPrice = 0.9;
/// No launch is likely to copy fewer or more bytes, so no step is spent there.
constexpr double FewestBytes = 64, MostBytes = 0x1p35;

struct Run {
  size_t End;
  Label Wanted;
  double Octaves;
};

std::vector<Run> runsOf(ArrayRef<Label> Row, ArrayRef<uint64_t> Columns) {
  auto Octave = [&](size_t C) {
    return std::log2(std::clamp<double>(
        C < Columns.size() ? Columns[C] : MostBytes, FewestBytes, MostBytes));
  };
  std::vector<Run> Runs;
  for (size_t Start = 0, End = 1; End <= Row.size(); ++End)
    if (End == Row.size() || Row[End] != Row[Start]) {
      Runs.push_back({End, Row[Start], Octave(End) - Octave(Start)});
      Start = End;
    }
  return Runs;
}

/// A shortest path, whose state is the steps so far and the last one's label.
std::vector<Label> shortenRow(ArrayRef<Label> Row, ArrayRef<uint64_t> Columns,
                              ArrayRef<Label> Spare, Loss Lost) {
  const std::vector<Run> Runs = runsOf(Row, Columns);
  std::vector<Label> Labels;
  for (const Run &R : Runs)
    if (!is_contained(Labels, R.Wanted))
      Labels.push_back(R.Wanted);
  append_range(Labels, Spare);

  const size_t Width = Labels.size(), States = MostSteps * Width;
  std::vector<double> Cost(States, INFINITY);
  std::fill_n(Cost.begin(), Width, 0);
  std::vector<size_t> Before(Runs.size() * States);
  for (size_t R = 0; R < Runs.size(); ++R)
    for (size_t Step = MostSteps; Step--;) {
      auto Fewer = Cost.begin() + (Step ? Step - 1 : 0) * Width;
      size_t Best = std::min_element(Fewer, Fewer + Width) - Cost.begin();
      double Turn = R && Step ? Cost[Best] + (Step < UsualSteps ? UsualPrice
                                                                : FurtherPrice)
                              : INFINITY;
      for (size_t L = 0, State = Step * Width; L < Width; ++L, ++State) {
        Before[R * States + State] = Turn < Cost[State] ? Best : State;
        Cost[State] = std::min(Cost[State], Turn);
        if (Runs[R].Octaves)
          Cost[State] += Runs[R].Octaves * Lost(Runs[R].Wanted, Labels[L]);
      }
    }

  std::vector<Label> Result(Row.size());
  size_t State = std::min_element(Cost.begin(), Cost.end()) - Cost.begin();
  for (size_t R = Runs.size(); R--; State = Before[R * States + State])
    std::fill(Result.begin() + (R ? Runs[R - 1].End : 0),
              Result.begin() + Runs[R].End, Labels[State % Width]);
  return Result;
}

} // namespace

LabelGrid shorten(const LabelGrid &Grid, ArrayRef<Label> Spare, Loss Lost) {
  LabelGrid Result{Grid.Rows, Grid.Columns, {}};
  for (size_t R = 0; R < Grid.Labels.size(); ++R)
    Result.Labels.push_back(
        R && Grid.Labels[R] == Grid.Labels[R - 1]
            ? Result.Labels.back()
            : shortenRow(Grid.Labels[R], Grid.Columns, Spare, Lost));
  return Result;
}

} // namespace pydevmap
