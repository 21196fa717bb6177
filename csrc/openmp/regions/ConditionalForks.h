//===- ConditionalForks.h - Forks with an if clause, as flang writes them -===//
//
// Flang leaves the clause to the runtime, in __kmpc_fork_call_if. The body runs
// either way, so the analyses and patches may treat that call as a plain fork.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_OPENMP_REGIONS_CONDITIONALFORKS_H
#define PYDEVMAP_OPENMP_REGIONS_CONDITIONALFORKS_H

namespace llvm {
class CallBase;
class Module;
class Value;
} // namespace llvm

namespace pydevmap {

/// While it lives, each such call is a plain fork that carries its condition in
/// an operand bundle, and so do the copies that are made of it.
class ConditionalForks {
public:
  explicit ConditionalForks(llvm::Module &M);
  ConditionalForks(const ConditionalForks &) = delete;
  ~ConditionalForks();

  bool empty() const { return IsEmpty; }

private:
  llvm::Module &M;
  const bool HadPlainFork;
  bool IsEmpty = true;
};

/// The clause as a 32-bit integer, or null for a fork that has none.
llvm::Value *conditionOf(const llvm::CallBase &Fork);

} // namespace pydevmap

#endif
