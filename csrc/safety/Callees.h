//===- Callees.h - What a call that was not inlined may do ----------------===//

#ifndef PYDEVMAP_SAFETY_CALLEES_H
#define PYDEVMAP_SAFETY_CALLEES_H

#include "safety/Refusal.h"

#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Support/GlobPattern.h"

namespace pydevmap {

class Flattener;

/// In rising order of concern, from Computes on.
enum class Effect {
  None,       ///< A hint or a marker.
  Barrier,    ///< Or anything else that the whole team must reach.
  Elects,     ///< Returns non-zero in one thread.
  Broadcasts, ///< copyprivate.
  Acquires,
  Releases,
  Flushes,
  Computes, ///< Touches at most what its arguments point to.
  Allocates,
  Frees,
  ReadsClock,
  Harmless, ///< The user says so.
  Prints,
  Acts, ///< Has a body with nothing of concern, but was not inlined.
  Unseen,
  Identifies, ///< Can tell the thread or the team.
  Blocks,
  Forks,
  UsesThreadData
};

class Callees {
public:
  Callees(const llvm::Module &Source, const SafetyOptions &Options);

  /// Whether F's body here is the one that will run, and is to be judged.
  bool shouldRead(const llvm::Function &F) const;

  /// For a call in a copy that Copier made.
  Effect effectOf(llvm::CallBase &Call, const Flattener &Copier);

  /// What a user would call the callee, and write in -fdevmap-harmless.
  std::string nameOf(const llvm::CallBase &Call) const;

  /// The function around the region in hand, after which its calls through
  /// pointers are named.
  std::string Owner;

private:
  bool isDeclaredHarmless(const llvm::Function *F) const;
  Effect ofDeclaration(const llvm::Function &F) const;
  Effect ofAllReachedFrom(const llvm::Function &F);

  llvm::TargetLibraryInfoImpl Library;
  std::vector<llvm::GlobPattern> Patterns;
  llvm::SmallPtrSet<const llvm::Value *, 4> Annotated;
  llvm::DenseMap<const llvm::Function *, Effect> Known;
};

/// Whether the output of Call, which prints, goes to stderr.
bool printsDiagnostic(const llvm::CallBase &Call);

/// The thread-local variable that V is or points into, or null.
const llvm::GlobalValue *threadLocalIn(const llvm::Value *V);

} // namespace pydevmap

#endif
