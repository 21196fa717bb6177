//===- CpuCosts.h - Cycles on a current out-of-order core, after -O2 ------===//
//
// Too low an estimate sends a region serial that needed its team, and too high
// a one only leaves it as it was. So where costs vary, these lean high.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_DIALECTS_OPENMP_CPUCOSTS_H
#define PYDEVMAP_DIALECTS_OPENMP_CPUCOSTS_H

#include "llvm/Analysis/LoopInfo.h"

#include <optional>

namespace pydevmap {

inline constexpr double GuessedCallCycles = 100;
inline constexpr unsigned CopiedBytesACycle = 32;

class CpuCosts {
public:
  /// ConstantTrips gives 0 for a loop whose length is not a constant.
  explicit CpuCosts(
      llvm::function_ref<uint64_t(const llvm::Loop &)> ConstantTrips)
      : ConstantTrips(ConstantTrips) {}

  /// What I adds to its loop L, if any, where that is limited by throughput.
  double cycles(const llvm::Instruction &I, const llvm::Loop *L);

  /// One iteration of L, given the sum of cycles() over its own blocks: less if
  /// it is unrolled or vectorised, and more if it waits for the one before.
  double iteration(const llvm::Loop &L, double Throughput);

private:
  /// How far a value moves in one iteration; nothing if it jumps about.
  using Step = std::optional<double>;

  Step stepOf(const llvm::Value *V, const llvm::Loop &L, unsigned Depth = 0);
  Step deriveStep(const llvm::Instruction &I, const llvm::Loop &L,
                  unsigned Depth);
  double missCycles(const llvm::Value *Address, const llvm::Loop &L);
  std::optional<uint64_t> unrolledSize(const llvm::Loop &L);
  double chain(const llvm::Loop &L);
  double vectorGain(const llvm::Loop &L);

  llvm::function_ref<uint64_t(const llvm::Loop &)> ConstantTrips;
  llvm::DenseMap<std::pair<const llvm::Value *, const llvm::Loop *>, Step>
      Steps;
};

} // namespace pydevmap

#endif
