//===- Rule.h - A short first-match list that copies a grid of answers ----===//

#ifndef PYDEVMAP_DECISION_RULE_H
#define PYDEVMAP_DECISION_RULE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstdint>
#include <optional>
#include <vector>

namespace pydevmap {

/// Stands for an answer. Rules only compare labels.
using Label = uint32_t;

/// Sizes up to 2^40: 32 an octave from \p Low to \p High, and elsewhere two.
std::vector<uint64_t> denseAxis(double Low, double High);
/// The work-group sizes in common use.
const std::vector<uint64_t> &workGroupAxis();

/// The answers at every pair of a row size and a column size.
struct LabelGrid {
  std::vector<uint64_t> Rows, Columns;
  std::vector<std::vector<Label>> Labels;
};

using LabelAt = llvm::function_ref<Label(uint64_t Row, uint64_t Column)>;

/// Fills \p Grid from its powers of two and at most every \p Stride-th column,
/// bisecting where two differ.
void probeGrid(LabelGrid &Grid, size_t Stride, LabelAt Probe);

/// What a rule loses, for each octave of sizes, by saying Given where the model
/// says Wanted. It may be infinite.
using Loss = llvm::function_ref<double(Label Wanted, Label Given)>;

/// Returns \p Grid with at most 5 runs of equal labels in each row, and more
/// than 3 only where they save much. Its columns are bytes. A row keeps to its
/// own labels and \p Spare, of which one must have a finite loss everywhere.
LabelGrid shorten(const LabelGrid &Grid, llvm::ArrayRef<Label> Spare,
                  Loss Lost);

struct RuleLine {
  std::optional<uint64_t> MostRow, MostColumn;
  Label Gives;
};

/// Returns lines of which the first that matches wins; the last has no bounds.
/// Bounds are placed between the grid's sizes by asking \p Probe, whose own
/// labels are in \p Probed.
std::vector<RuleLine> fitRule(const LabelGrid &Grid, const LabelGrid &Probed,
                              LabelAt Probe);

} // namespace pydevmap

#endif
