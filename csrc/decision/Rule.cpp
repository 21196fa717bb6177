//===- Rule.cpp - A short first-match list that copies a grid of answers --===//
//
// Three stages: smooth away differences too small to be worth a line, cover
// the grid with rectangles that start at the origin, and sharpen their edges.
//
//===----------------------------------------------------------------------===//

#include "decision/Rule.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <cmath>
#include <map>

using namespace llvm;

namespace pydevmap {

std::vector<uint64_t> denseAxis(double Low, double High) {
  std::vector<uint64_t> Sizes;
  for (uint64_t Size = 0; Size <= uint64_t(1) << 40;) {
    Sizes.push_back(Size);
    uint64_t Octave = bit_floor(Size);
    bool Dense = 2.0 * Octave >= Low && double(Octave) <= High;
    Size += std::max<uint64_t>(1, Octave / (Dense ? 32 : 2));
  }
  Sizes.push_back(uint64_t(1) << 62);
  return Sizes;
}

const std::vector<uint64_t> &workGroupAxis() {
  static const std::vector<uint64_t> Axis = {
      0,   1,   2,   3,   4,   6,   8,   12,  16,   24,   32,  48,
      64,  80,  96,  112, 128, 160, 192, 224, 256,  320,  384, 448,
      512, 576, 640, 704, 768, 832, 896, 960, 1024, 2048, 8192};
  return Axis;
}

void probeGrid(LabelGrid &Grid, size_t Stride, LabelAt Probe) {
  const size_t Last = Grid.Columns.size() - 1;
  for (uint64_t RowSize : Grid.Rows) {
    std::vector<Label> &Row = Grid.Labels.emplace_back(Last + 1);
    Row[0] = Probe(RowSize, Grid.Columns[0]);
    std::vector<size_t> Probed; // Columns ahead of Done, the nearest last.
    for (size_t Done = 0; Done < Last;) {
      if (!Probed.empty() &&
          (Row[Probed.back()] == Row[Done] || Probed.back() == Done + 1)) {
        std::fill(&Row[Done + 1], &Row[Probed.back()], Row[Done]);
        Done = Probed.back();
        Probed.pop_back();
        continue;
      }
      size_t Next = Probed.empty() ? Done + 1 : (Done + Probed.back()) / 2;
      while (Probed.empty() && Next < std::min(Done + Stride, Last) &&
             !isPowerOf2_64(Grid.Columns[Next]))
        ++Next;
      Row[Next] = Probe(RowSize, Grid.Columns[Next]);
      Probed.push_back(Next);
    }
  }
}

namespace {

using Labels = std::vector<std::vector<Label>>;

/// The cells of a row that a rule may get wrong: 1/32 of an octave each,
/// of the twenty or so octaves that real sizes span.
constexpr size_t SpareCells = 1;
/// A bound is placed to within one part in this many.
constexpr uint64_t Resolution = 1024;

/// Programs favour small numbers and powers of two.
bool mustBeExact(uint64_t Size) { return Size < 64 || isPowerOf2_64(Size); }

bool isCloseEnough(const std::vector<Label> &Copy,
                   const std::vector<Label> &Row,
                   const std::vector<uint64_t> &Columns) {
  size_t Wrong = 0;
  for (size_t C = 0; C < Row.size(); ++C)
    if (Copy[C] != Row[C] && (mustBeExact(Columns[C]) || ++Wrong > SpareCells))
      return false;
  return true;
}

/// Lets a row repeat the one before it where it can, or else drop a lone cell.
Labels smooth(const LabelGrid &Grid) {
  Labels Result;
  for (std::vector<Label> Row : Grid.Labels) {
    if (!Result.empty() && isCloseEnough(Result.back(), Row, Grid.Columns)) {
      Row = Result.back();
    } else {
      size_t Spare = SpareCells;
      for (size_t C = 1; Spare && C + 1 < Row.size(); ++C)
        if (Row[C - 1] == Row[C + 1] && Row[C] != Row[C - 1] &&
            !mustBeExact(Grid.Columns[C])) {
          Row[C] = Row[C - 1];
          --Spare;
        }
    }
    Result.push_back(std::move(Row));
  }
  return Result;
}

/// The cells before RowEnd and ColumnEnd that no earlier rectangle holds.
struct Rectangle {
  size_t RowEnd, ColumnEnd;
  Label Gives;
};

/// What is covered is always a staircase, wider in the earlier rows. Each turn
/// takes the narrowest rectangle that ends a run of equal labels in some row,
/// and of those the tallest, so that rows share their common thresholds.
std::vector<Rectangle> cover(const Labels &Grid) {
  const size_t Rows = Grid.size(), Columns = Grid[0].size();
  std::vector<size_t> Covered(Rows), RunEnd(Rows);
  std::vector<Rectangle> Result;
  while (Covered.back() < Columns) {
    for (size_t R = 0; R < Rows; ++R)
      if (RunEnd[R] == Covered[R])
        while (RunEnd[R] < Columns && Grid[R][RunEnd[R]] == Grid[R][Covered[R]])
          ++RunEnd[R];

    Rectangle Best{0, Columns, 0};
    for (size_t Top = 0; Top < Rows; ++Top) {
      if (Covered[Top] == Columns)
        continue;
      Label Gives = Grid[Top][Covered[Top]];
      size_t End = Columns;
      bool EndsRun = false;
      for (size_t R = Top + 1; R-- && Covered[R] < End;) {
        bool Joins = Grid[R][Covered[R]] == Gives;
        size_t Limit = Joins ? RunEnd[R] : Covered[R];
        if (Limit <= End) {
          EndsRun = Joins;
          End = Limit;
        }
      }
      if (EndsRun && End <= Best.ColumnEnd)
        Best = {Top + 1, End, Gives};
    }
    for (size_t R = 0; R < Best.RowEnd; ++R)
      Covered[R] = std::max(Covered[R], Best.ColumnEnd);
    Result.push_back(Best);
  }
  return Result;
}

/// Returns a size in [Low, High) at which \p IsLikeLow still holds, near where
/// it stops holding.
uint64_t bisect(uint64_t Low, uint64_t High,
                function_ref<bool(uint64_t)> IsLikeLow) {
  // Thresholds often sit right at a round size.
  if (High - Low == 1 || !IsLikeLow(Low + 1))
    return Low;
  if (IsLikeLow(High - 1))
    return High - 1;
  while (High - Low > std::max<uint64_t>(1, Low / Resolution)) {
    uint64_t Middle = Low + (High - Low) / 2;
    (IsLikeLow(Middle) ? Low : High) = Middle;
  }
  return Low;
}

/// Places each edge once, so that rectangles that share it still do.
class EdgePlacer {
public:
  EdgePlacer(const LabelGrid &Grid, LabelAt Probe) : Grid(Grid), Probe(Probe) {}

  /// The bound that admits the rows, or the columns, before \p End.
  std::optional<uint64_t> bound(bool OfRows, size_t End) {
    if (End == (OfRows ? Grid.Rows : Grid.Columns).size())
      return std::nullopt;
    auto [Entry, IsNew] = Placed.try_emplace({OfRows, End});
    if (IsNew)
      Entry->second = place(OfRows, End);
    return Entry->second;
  }

private:
  uint64_t place(bool OfRows, size_t End) const {
    const std::vector<uint64_t> &Across = OfRows ? Grid.Rows : Grid.Columns;
    const std::vector<uint64_t> &Along = OfRows ? Grid.Columns : Grid.Rows;
    auto At = [&](size_t I, size_t J) {
      return OfRows ? Grid.Labels[I][J] : Grid.Labels[J][I];
    };
    std::vector<size_t> Changes;
    for (size_t J = 0; J < Along.size(); ++J)
      if (At(End - 1, J) != At(End, J))
        Changes.push_back(J);
    if (Changes.empty())
      return Across[End - 1];
    size_t J = Changes[Changes.size() / 2];
    return bisect(Across[End - 1], Across[End], [&](uint64_t Size) {
      return (OfRows ? Probe(Size, Along[J]) : Probe(Along[J], Size)) ==
             At(End - 1, J);
    });
  }

  const LabelGrid &Grid;
  LabelAt Probe;
  std::map<std::pair<bool, size_t>, uint64_t> Placed;
};

} // namespace

std::vector<RuleLine> fitRule(const LabelGrid &Grid, const LabelGrid &Probed,
                              LabelAt Probe) {
  EdgePlacer Edges(Probed, Probe);
  std::vector<RuleLine> Lines;
  for (const Rectangle &R : cover(smooth(Grid)))
    Lines.push_back({Edges.bound(true, R.RowEnd),
                     Edges.bound(false, R.ColumnEnd), R.Gives});
  return Lines;
}

} // namespace pydevmap
