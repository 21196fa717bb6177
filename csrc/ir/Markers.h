//===- Markers.h - The calls that stand for a team's work in a kernel's copy
//===//

#ifndef PYDEVMAP_IR_MARKERS_H
#define PYDEVMAP_IR_MARKERS_H

#include "ir/Operation.h"
#include "ir/schedules.h"

namespace pydevmap {

/// A worksharing loop starts at the result of a call to this marker, which is
/// its first operand. The loop runs from First to Last inclusive.
inline constexpr llvm::StringLiteral LoopMarker = "pydevmap.loop";
enum LoopMarkerOperand { MarkerFirst, MarkerLast, MarkerSchedule, MarkerChunk };

/// A call to this marker stands for the runtime's combining of a reduction.
inline constexpr llvm::StringLiteral ReductionMarker = "pydevmap.reduction";

bool isLoopMarker(const llvm::Instruction &I);

} // namespace pydevmap

#endif
