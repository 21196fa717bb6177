//===- OneTeam.h - A target construct as one flat team --------------------===//
//
// A construct has two levels, teams and their threads. With its forks inlined
// and one level of worksharing left, it can be read like a parallel region.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_OPENMP_TARGET_ONETEAM_H
#define PYDEVMAP_OPENMP_TARGET_ONETEAM_H

namespace llvm {
class Function;
class Value;
} // namespace llvm

namespace pydevmap {

/// Turns the forks in a function's copy into calls, and its worksharing loops
/// into marked loops if they are the construct's outermost, or else plain ones.
void lowerToOneTeam(const llvm::Function &Source, llvm::Function &Copy);

/// Whether V is the call that starts a distribute loop.
bool startsDistribute(const llvm::Value *V);

/// Whether the construct shares a loop among its teams, but not the same loop
/// among their threads.
bool sharesOnlyAmongTeams(llvm::Function &HostVersion);

/// Whether the construct has no `teams`, or `num_teams(1)`.
bool getsOneTeam(llvm::Function &HostVersion);

} // namespace pydevmap

#endif
