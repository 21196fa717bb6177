//===- Sample.h - A kernel's integers and addresses at one point ----------===//
//
// Unknown sizes get a nominal value, one work-item and one iteration of each
// loop are picked, and every integer and pointer is then a plain number. Trip
// counts follow from the exit tests, and strides from two samples. Unlike
// pattern matching, this gives the same answers however a compiler has
// widened, reassociated or unrolled the arithmetic.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_IR_ANALYSIS_SAMPLE_H
#define PYDEVMAP_IR_ANALYSIS_SAMPLE_H

#include "ir/analysis/LoopNest.h"

#include <functional>

namespace pydevmap {

inline constexpr int64_t NominalParameter = 128;

struct SamplePoint {
  /// The value of every unknown scalar.
  int64_t Parameter = NominalParameter;
  /// Added to the work-item's ids, by dimension.
  std::array<int64_t, 3> ItemOffset = {};
  /// Picks a loop's iteration, given its trip count. The default is the middle
  /// one, where a triangular inner loop has its mean length.
  std::function<int64_t(const llvm::Loop &, int64_t Trips)> Iteration;
};

struct LoopSample {
  /// How often the body runs each time that the loop is entered.
  int64_t Trips = 1;
  int64_t Iteration = 0;
  /// What the exit test follows. OnData means that Trips is a guess.
  Dependence Bound;
};

class Sample {
public:
  Sample(const LoopNest &Nest, SamplePoint Point);

  /// An integer, sign-extended, or an address. Objects lie far apart, and what
  /// is loaded from an array is an arbitrary function of its address.
  int64_t value(const llvm::Value *V) const;
  const LoopSample &loop(const llvm::Loop *L) const {
    return Loops.find(L)->second;
  }

private:
  struct ExitTest;

  void evaluateMembers(const llvm::Loop *L);
  void enter(const llvm::Loop &L);
  std::vector<ExitTest> exitTests(const llvm::Loop &L) const;
  LoopSample countTrips(llvm::ArrayRef<ExitTest> Tests) const;
  void evaluate(const llvm::Instruction &I);
  int64_t compute(const llvm::Instruction &I) const;
  int64_t computeCall(const llvm::CallBase &Call) const;
  int64_t address(const llvm::User &Gep) const;

  const LoopNest &Nest;
  SamplePoint Point;
  mutable llvm::DenseMap<const llvm::Value *, int64_t> Values;
  mutable int64_t Objects = 0;
  llvm::DenseMap<const llvm::Loop *, LoopSample> Loops;
};

/// Arithmetic that wraps, as the IR's does.
inline int64_t difference(int64_t A, int64_t B) { return uint64_t(A) - B; }

} // namespace pydevmap

#endif
