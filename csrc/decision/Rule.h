//===- Rule.h - A short first-match list that copies a grid of answers ----===//

#ifndef PYDEVMAP_DECISION_RULE_H
#define PYDEVMAP_DECISION_RULE_H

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

struct RuleLine {
  std::optional<uint64_t> MostRow, MostColumn;
  Label Gives;
};

/// Returns lines of which the first that matches wins; the last has no bounds.
/// Bounds are placed between the grid's sizes by asking \p Probe.
std::vector<RuleLine> fitRule(const LabelGrid &Grid, LabelAt Probe);

} // namespace pydevmap

#endif
