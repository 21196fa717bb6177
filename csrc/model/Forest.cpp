//===- Forest.cpp - A sum of decision trees with a vector in each leaf ----===//
//
// The file lists nodes in preorder and holds no links, so no damage to it can
// make a cycle or point outside the forest.
//
//===----------------------------------------------------------------------===//

#include "model/ModelFile.h"
#include "model/Scorer.h"

#include <algorithm>

using namespace llvm;

namespace pydevmap {
namespace {

/// A split's left child, for inputs up to the threshold, is the next node.
struct Node {
  /// Negative in a leaf.
  int32_t Input;
  float Threshold;
  /// A split's right child, or a leaf's number.
  uint32_t Link;

  bool isLeaf() const { return Input < 0; }
};

struct Forest final : Scorer {
  std::unique_ptr<KernelScorer>
  specialise(const Facts &, ArrayRef<float> Inputs,
             const std::vector<bool> &Varies) const override;

  void addLeaf(const Node &Leaf, double Weight, double *Scores) const {
    for (size_t C = 0; C < NumChoices; ++C)
      Scores[C] += Weight * Leaves[Leaf.Link * NumChoices + C];
  }

  size_t NumChoices = 0;
  std::vector<Node> Nodes;
  std::vector<uint32_t> Roots;
  std::vector<float> Leaves;
  /// Empty, or for each choice the input that is added to its score.
  std::vector<int16_t> Offsets;
};

struct Span {
  uint32_t Begin, End;
};

/// The cells of a grid that reach a node.
struct Patch {
  uint32_t At;
  Span Rows, Columns;
};

/// Finds where one input crosses a threshold along the columns of a grid.
class Crossings {
public:
  explicit Crossings(const Plane<float> &Input) : Input(Input) {
    for (size_t Row = 0; Row < Input.Rows; ++Row) {
      std::vector<uint32_t> &Ends = MonotoneEnds.emplace_back();
      const float *Line = Input.row(Row), *Last = Line + Input.Columns;
      for (const float *At = Line; At != Last; Ends.push_back(At - Line))
        At = std::max(std::is_sorted_until(At, Last),
                      std::is_sorted_until(At, Last, std::greater<>()));
    }
  }

  /// Returns whether the first of \p Columns goes left, and the first of them
  /// that goes the other way, or else their end.
  std::pair<bool, uint32_t> firstRun(size_t Row, Span Columns,
                                     float Threshold) const {
    const float *Line = Input.row(Row);
    if (Input.Columns == 1)
      return {*Line <= Threshold, Columns.End};
    const bool Left = Line[Columns.Begin] <= Threshold;
    auto SameSide = [&](float X) { return (X <= Threshold) == Left; };
    uint32_t At = Columns.Begin;
    for (uint32_t End : MonotoneEnds[Input.Rows > 1 ? Row : 0]) {
      End = std::min(End, Columns.End);
      if (End <= At)
        continue;
      if (!SameSide(Line[At]))
        break;
      if (!SameSide(Line[End - 1]))
        return {Left,
                std::partition_point(Line + At, Line + End, SameSide) - Line};
      At = End;
    }
    return {Left, At};
  }

  bool variesByRow() const { return Input.Rows > 1; }

private:
  const Plane<float> &Input;
  /// For each row, the ends of the stretches that only rise or only fall.
  std::vector<std::vector<uint32_t>> MonotoneEnds;
};

/// The trees that are left when only splits on unknown sizes remain.
class PrunedForest final : public KernelScorer {
public:
  PrunedForest(const Forest &Whole, ArrayRef<float> Inputs,
               const std::vector<bool> &Varies);

  void score(ArrayRef<float> Inputs, MutableArrayRef<double> Scores) override;
  bool scoresGrids() const override { return true; }
  std::vector<double> scoreGrid(const InputGrid &Grid) override;

private:
  std::vector<double> sumLeaves(const InputGrid &Grid) const;

  const Forest &Whole;
  std::vector<Node> Nodes;
  std::vector<uint32_t> Roots;
  /// The sum of the trees that shrank to a leaf.
  std::vector<double> Base;
};

PrunedForest::PrunedForest(const Forest &Whole, ArrayRef<float> Inputs,
                           const std::vector<bool> &Varies)
    : Whole(Whole), Base(Whole.NumChoices) {
  std::vector<uint32_t> Open; // Copied splits that still link into Whole.
  for (uint32_t At : Whole.Roots) {
    uint32_t Root = Nodes.size();
    while (true) {
      const Node &N = Whole.Nodes[At];
      if (!N.isLeaf() && !Varies[N.Input]) {
        At = Inputs[N.Input] <= N.Threshold ? At + 1 : N.Link;
        continue;
      }
      Nodes.push_back(N);
      if (!N.isLeaf()) {
        Open.push_back(Nodes.size() - 1);
        ++At;
        continue;
      }
      if (Open.empty())
        break;
      At = std::exchange(Nodes[Open.back()].Link, Nodes.size());
      Open.pop_back();
    }
    if (Nodes[Root].isLeaf()) {
      Whole.addLeaf(Nodes[Root], 1, Base.data());
      Nodes.pop_back();
    } else {
      Roots.push_back(Root);
    }
  }
}

void PrunedForest::score(ArrayRef<float> Inputs,
                         MutableArrayRef<double> Scores) {
  std::copy(Base.begin(), Base.end(), Scores.begin());
  for (uint32_t At : Roots) {
    while (!Nodes[At].isLeaf())
      At = Inputs[Nodes[At].Input] <= Nodes[At].Threshold ? At + 1
                                                          : Nodes[At].Link;
    Whole.addLeaf(Nodes[At], 1, Scores.data());
  }
  for (size_t C = 0; C < Whole.Offsets.size(); ++C)
    Scores[C] += Inputs[Whole.Offsets[C]];
}

/// Sends rectangles of cells down each tree. A leaf marks only the corners of
/// its rectangle, and prefix sums fill them all in at the end, so the time is
/// that of the nodes plus that of the cells, not their product.
std::vector<double> PrunedForest::sumLeaves(const InputGrid &Grid) const {
  const size_t K = Whole.NumChoices, RowLength = Grid.Columns * K;
  std::vector<double> Sums(Grid.Rows * RowLength);
  auto MarkCorner = [&](const Node &Leaf, size_t Row, size_t Column,
                        double Sign) {
    if (Row < Grid.Rows && Column < Grid.Columns)
      Whole.addLeaf(Leaf, Sign, &Sums[Row * RowLength + Column * K]);
  };
  const std::vector<Crossings> Inputs(Grid.Planes.begin(), Grid.Planes.end());

  std::vector<Patch> Work;
  for (uint32_t Root : Roots)
    Work.push_back(
        {Root, {0, uint32_t(Grid.Rows)}, {0, uint32_t(Grid.Columns)}});
  while (!Work.empty()) {
    Patch P = Work.back();
    Work.pop_back();
    while (!Nodes[P.At].isLeaf()) {
      const Node &Split = Nodes[P.At];
      const Crossings &Input = Inputs[Split.Input];
      auto Run = Input.firstRun(P.Rows.Begin, P.Columns, Split.Threshold);
      uint32_t RowEnd = Input.variesByRow() ? P.Rows.Begin + 1 : P.Rows.End;
      while (RowEnd < P.Rows.End &&
             Input.firstRun(RowEnd, P.Columns, Split.Threshold) == Run)
        ++RowEnd;
      // Go on with the cells that agree with the first; the rest come back.
      if (RowEnd < P.Rows.End)
        Work.push_back({P.At, {RowEnd, P.Rows.End}, P.Columns});
      P.Rows.End = RowEnd;
      auto [Left, ColumnEnd] = Run;
      if (ColumnEnd < P.Columns.End)
        Work.push_back({P.At, P.Rows, {ColumnEnd, P.Columns.End}});
      P.Columns.End = ColumnEnd;
      P.At = Left ? P.At + 1 : Split.Link;
    }
    MarkCorner(Nodes[P.At], P.Rows.Begin, P.Columns.Begin, 1);
    MarkCorner(Nodes[P.At], P.Rows.Begin, P.Columns.End, -1);
    MarkCorner(Nodes[P.At], P.Rows.End, P.Columns.Begin, -1);
    MarkCorner(Nodes[P.At], P.Rows.End, P.Columns.End, 1);
  }

  for (size_t C = 0; C < K; ++C)
    Sums[C] += Base[C];
  for (size_t Row = 0; Row < Sums.size(); Row += RowLength)
    for (size_t I = Row + K; I < Row + RowLength; ++I)
      Sums[I] += Sums[I - K];
  for (size_t I = RowLength; I < Sums.size(); ++I)
    Sums[I] += Sums[I - RowLength];
  return Sums;
}

std::vector<double> PrunedForest::scoreGrid(const InputGrid &Grid) {
  std::vector<double> Scores = sumLeaves(Grid);
  for (size_t C = 0; C < Whole.Offsets.size(); ++C) {
    const Plane<float> &Offset = Grid.Planes[Whole.Offsets[C]];
    for (size_t Row = 0; Row < Grid.Rows; ++Row)
      for (size_t Column = 0; Column < Grid.Columns; ++Column)
        Scores[(Row * Grid.Columns + Column) * Whole.NumChoices + C] +=
            Offset.row(Row)[Offset.Columns > 1 ? Column : 0];
  }
  return Scores;
}

std::unique_ptr<KernelScorer>
Forest::specialise(const Facts &, ArrayRef<float> Inputs,
                   const std::vector<bool> &Varies) const {
  return std::make_unique<PrunedForest>(*this, Inputs, Varies);
}

} // namespace

std::unique_ptr<Scorer> readForest(const Section &Spec, size_t NumInputs,
                                   size_t NumChoices) {
  auto Result = std::make_unique<Forest>();
  Result->NumChoices = NumChoices;
  auto IsInput = [&](int16_t I) { return I >= 0 && size_t(I) < NumInputs; };
  if (Spec.count("offsets", 1))
    Result->Offsets = Spec.shorts("offsets", {NumChoices}).Data;
  Spec.require(all_of(Result->Offsets, IsInput), "an offset is not an input");

  std::vector<int16_t> Inputs = Spec.shorts("nodes", {Section::Any}).Data;
  size_t NumSplits = count_if(Inputs, IsInput), NumLeaves = count(Inputs, -1);
  Spec.require(NumSplits + NumLeaves == Inputs.size(),
               "a tree splits on an input that the model lacks");
  std::vector<float> Thresholds = Spec.floats("thresholds", {NumSplits}).Data;
  Result->Leaves = Spec.floats("leaves", {NumLeaves, NumChoices}).Data;
  if (!Spec.ok())
    return nullptr;

  std::vector<Node> &Nodes = Result->Nodes;
  Nodes.resize(Inputs.size());
  std::vector<uint32_t> Open; // Splits whose right child is yet to come.
  uint32_t Leaf = 0;
  for (uint32_t At = 0; At < Inputs.size(); ++At) {
    if (At == 0 || Nodes[At - 1].isLeaf()) {
      if (Open.empty()) {
        Result->Roots.push_back(At);
      } else {
        Nodes[Open.back()].Link = At;
        Open.pop_back();
      }
    }
    if (Inputs[At] < 0) {
      Nodes[At] = {-1, 0, Leaf++};
    } else {
      Nodes[At] = {Inputs[At], Thresholds[At - Leaf], 0};
      Open.push_back(At);
    }
  }
  Spec.require(Open.empty(), "the last tree is incomplete");
  return Result;
}

} // namespace pydevmap
