//===- PrivateMemory.h - The memory that each thread has for itself -------===//

#ifndef PYDEVMAP_SAFETY_PRIVATEMEMORY_H
#define PYDEVMAP_SAFETY_PRIVATEMEMORY_H

#include "safety/Reductions.h"
#include "safety/Subject.h"

#include "llvm/ADT/SparseBitVector.h"

namespace pydevmap {

/// Numbers of stack variables and allocations. 0 stands for all shared memory.
using Objects = llvm::SparseBitVector<>;
inline constexpr unsigned SharedMemory = 0;

struct Footprint {
  Objects Reads, Writes;
};

class PrivateMemory {
public:
  explicit PrivateMemory(Subject &S);

  const Footprint &footprint(const llvm::Instruction &I) const;

  /// Whether what Write stores can be seen after the region.
  bool outlivesRegion(const llvm::Instruction &Write) const {
    return footprint(Write).Writes.intersects(Published);
  }

  /// Whether V may point to memory of which each thread has its own.
  bool pointsToThreadsOwn(const llvm::Value *V) const;

  /// Whether Read may see what another iteration or block left in Object, and
  /// so what depends on which of them this thread ran.
  bool readsLeftover(const llvm::Instruction &Read, unsigned Object) const;

  /// The operators by which Object holds this thread's share of a reduction.
  Operators accumulates(unsigned Object) const {
    return All[Object].Accumulates;
  }

  unsigned size() const { return All.size(); }

private:
  struct Object {
    const llvm::Instruction *MadeBy = nullptr;
    Objects Contents;
    std::vector<const llvm::Instruction *> Readers, Writers;
    Operators Accumulates = 0;
    /// The single blocks whose value copyprivate gives to every thread.
    llvm::SmallVector<const Piece *, 1> BroadcastFrom;
  };

  Objects pointees(const llvm::Value *V) const;
  Objects reachable(Objects From) const;
  Footprint findFootprint(const llvm::Instruction &I) const;
  bool followPointers(const llvm::Instruction &I);
  void noteBroadcast(const llvm::Instruction &Call);
  Operators findOperators(const Object &O) const;
  bool findLeftover(const llvm::Instruction &Read, unsigned Object) const;
  bool overwrites(const llvm::Instruction &Write,
                  const llvm::Instruction &Read) const;

  Subject &S;
  std::vector<Object> All;
  llvm::DenseMap<const llvm::Value *, Objects> Pointees;
  llvm::DenseMap<const llvm::Instruction *, Footprint> Footprints;
  mutable llvm::DenseMap<std::pair<const llvm::Instruction *, unsigned>, bool>
      Leftovers;
  /// Shared memory, and the objects whose addresses are stored there.
  Objects Published;
  /// From then on, a pointer to nothing known is taken to be shared.
  bool IsComplete = false;
};

} // namespace pydevmap

#endif
