//===- Analyses.h - How often a kernel's parts run and what they touch ----===//

#ifndef PYDEVMAP_IR_ANALYSIS_ANALYSES_H
#define PYDEVMAP_IR_ANALYSIS_ANALYSES_H

#include "ir/Kernel.h"
#include "ir/analysis/Sample.h"

namespace pydevmap {

struct Access {
  const llvm::Instruction *At;
  const llvm::Value *Pointer;
  Dependence Of;
  Space Where;
  bool Writes;
  int64_t Bytes;
  /// Bytes from this work-item's address to its neighbour's in dimension 0, or
  /// to that of the worksharing loop's next iteration.
  int64_t ItemStride = 0;
  /// Bytes moved by one iteration of each loop round the access, inner first.
  llvm::SmallVector<std::pair<const llvm::Loop *, int64_t>, 2> LoopStrides = {};
};

class Analyses {
public:
  /// ArgumentSpaces gives the space that each pointer argument points into.
  Analyses(llvm::Function &Canonical, Execution RunsAs,
           llvm::ArrayRef<Space> ArgumentSpaces,
           int64_t Parameter = NominalParameter, bool WithAccesses = true);

  /// How often L's body runs in one work-item, or in one whole region. 1 for
  /// null.
  double runs(const llvm::Loop *L) const;

  /// How often I runs, after perfect hoisting, on the heaviest path.
  double runs(const llvm::Instruction &I) const;

  /// Each branch is taken to go its costlier way. Unlike probabilities, this
  /// does not change when a compiler merges tests or duplicates loops.
  bool isOnHeaviestPath(const llvm::BasicBlock *Block) const {
    return HeaviestPath.contains(Block);
  }

  /// The worksharing loop with the most iterations, the first of equals; a
  /// bound set at run time beats any constant. Its trip count is the region's
  /// "iterations". Null if there is none.
  const WorksharingLoop *mainLoop() const;

  /// The main loop's trip count at this sample; 1 without one.
  double iterations() const;

  /// A sample at the same iterations as Nominal, for a neighbouring work-item.
  Sample neighbour(unsigned Dimension) const;

  const Execution RunsAs;
  const int64_t Parameter;
  const LoopNest Nest;
  const Sample Nominal;
  std::vector<Access> Accesses;

private:
  double hoistedRuns(const llvm::Instruction &I) const;
  double
  chooseHeaviestPath(const llvm::Loop *L,
                     llvm::SmallVectorImpl<const llvm::BasicBlock *> &Path);
  void findAccesses(llvm::ArrayRef<Space> ArgumentSpaces);
  void measureStrides();

  llvm::DenseSet<const llvm::BasicBlock *> HeaviestPath;
};

} // namespace pydevmap

#endif
