//===- Subject.h - A region under examination -----------------------------===//

#ifndef PYDEVMAP_SAFETY_SUBJECT_H
#define PYDEVMAP_SAFETY_SUBJECT_H

#include "dialects/openmp/RegionBody.h"
#include "safety/Callees.h"

namespace pydevmap {

/// One reason why a region's result might depend on its team.
struct Finding {
  /// It is harmless as long as this does not run.
  const llvm::Instruction *At;
  Refusal Why;
};

/// Code that runs once for the whole team: a worksharing loop, or a single,
/// master or lastprivate block. All other code is repeated by every thread.
struct Piece {
  const SharedLoop *Iterates = nullptr;
  /// The loop whose last iteration elects the thread.
  const SharedLoop *Follows = nullptr;
};

/// What every check shares.
class Subject {
public:
  Subject(RegionBody &Body, Callees &Calls, const Flattener &Copier,
          const SafetyOptions &Options)
      : Body(Body), Calls(Calls), Copier(Copier), Options(Options) {}

  /// Effect::None for anything but a call.
  Effect effectOf(const llvm::Instruction &I);

  /// To be called once the body has been straightened.
  void findPieces();

  /// Null where every thread repeats I.
  const Piece *pieceOf(const llvm::Instruction &I) const {
    return PieceOf.lookup(I.getParent());
  }

  /// Whether Condition being Holds picks one thread out of any team.
  bool elects(const llvm::Value *Condition, bool Holds) const {
    return Elections.contains({Condition, Holds});
  }

  /// Notes, unless the check is switched off, that only force can allow At.
  void refuse(llvm::StringRef Check, const llvm::Instruction &At,
              const llvm::Twine &Cause, llvm::StringRef Remedy,
              const llvm::Instruction *Source = nullptr);

  RegionBody &Body;
  Callees &Calls;
  const Flattener &Copier;
  const SafetyOptions &Options;
  std::vector<Finding> Findings;

private:
  llvm::CallBase *electingCall(llvm::Value *Test, bool Holds);

  llvm::DenseMap<const llvm::Value *, Effect> Effects;
  std::vector<std::unique_ptr<Piece>> Pieces;
  llvm::DenseMap<const llvm::BasicBlock *, const Piece *> PieceOf;
  llvm::DenseSet<std::pair<const llvm::Value *, unsigned>> Elections;
};

/// Calls that no team but the program's own is known to suit.
void checkCalls(Subject &S);

} // namespace pydevmap

#endif
