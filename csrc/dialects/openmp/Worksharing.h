//===- Worksharing.h - An OpenMP region as one thread would run it --------===//
//
// Loop bounds escape into the runtime, which hides trip counts. Here the
// runtime's answers are replaced by those that a team of one would get.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_DIALECTS_OPENMP_WORKSHARING_H
#define PYDEVMAP_DIALECTS_OPENMP_WORKSHARING_H

#include "runtime/schedules.h"

#include "llvm/ADT/StringRef.h"

namespace llvm {
class Function;
class Instruction;
} // namespace llvm

namespace pydevmap {

/// A worksharing loop starts at the result of a call to this marker, which is
/// its first operand. The loop runs from First to Last inclusive.
inline constexpr llvm::StringLiteral LoopMarker = "pydevmap.loop";
enum LoopMarkerOperand { MarkerFirst, MarkerLast, MarkerSchedule, MarkerChunk };

/// A call to this marker stands for the runtime's combining of a reduction.
inline constexpr llvm::StringLiteral ReductionMarker = "pydevmap.reduction";

inline constexpr llvm::StringLiteral NumThreadsCall = "__kmpc_push_num_threads";

bool isLoopMarker(const llvm::Instruction &I);

void lowerWorksharing(llvm::Function &Region);

/// The same for the safety check, on a function that still has its stack slots.
/// Each loop over chunks goes, and a call to "pydevmap.last" says whether the
/// thread ran a loop's last iteration.
void lowerWorksharingExactly(llvm::Function &F);

} // namespace pydevmap

#endif
