//===- Machine.h - The kinds of processor that run regions ----------------===//

#ifndef PYDEVMAP_MACHINE_MACHINE_H
#define PYDEVMAP_MACHINE_MACHINE_H

#include "ir/analysis/Counters.h"
#include "machine/work.h"

#include "llvm/IR/Module.h"
#include "llvm/TargetParser/Triple.h"

namespace pydevmap {

/// Counts the operations of one function.
class OperationCosts {
public:
  virtual ~OperationCosts() = default;
  /// What I adds to an iteration of its loop L, which may be null.
  virtual double of(const llvm::Instruction &I, const llvm::Loop *L) = 0;
  /// One iteration of L, given the sum over its own blocks: less if it is
  /// unrolled or vectorised, and more if it waits for the one before.
  virtual double iteration(const llvm::Loop &, double Sum) { return Sum; }
};

/// Gives 0 for a loop whose length is not a constant.
using ConstantTrips = llvm::function_ref<uint64_t(const llvm::Loop &)>;

class Machine {
public:
  virtual ~Machine() = default;

  virtual std::unique_ptr<OperationCosts> costs(ConstantTrips Trips,
                                                Counters &Moves) const = 0;

  /// Recomputes a size that was emitted before Fork, in a way that costs this
  /// machine less. The result is 64 bits wide still.
  virtual llvm::Value *cheapen(llvm::Value *Size,
                               llvm::Instruction & /*Fork*/) const {
    return Size;
  }

  /// Whether F is built without the FPU that the default model's machine has.
  virtual bool lacksFpu(const llvm::Function & /*F*/) const { return false; }

  /// The shipped thread model for it.
  llvm::StringRef DefaultModel;
  /// Whether programs have an operating system, and so an environment.
  bool IsHosted = true;
  /// A PULP cluster: few in-order cores, all of which its models know.
  bool IsCluster = false;
  /// Whether barriers and hand-overs add to a region's demand. If not, the
  /// machine's models see them as features.
  bool WeighsBarriers = true, WeighsHandOvers = true;
  unsigned BytesAnOperation = CopiedBytesACycle;
};

const Machine &cpuMachine(bool IsHosted), &clusterMachine(), &gpuMachine();

inline const Machine &machineOf(const llvm::Triple &Target) {
  bool IsHosted = Target.getOS() != llvm::Triple::UnknownOS;
  return !IsHosted && Target.isRISCV32() ? clusterMachine()
                                         : cpuMachine(IsHosted);
}

inline const Machine &machineOf(const llvm::Module &M) {
  return machineOf(llvm::Triple(M.getTargetTriple()));
}

} // namespace pydevmap

#endif
