//===- RuntimeCalls.h - The calls that clang makes to libomp --------------===//

#ifndef PYDEVMAP_OPENMP_CALLS_RUNTIMECALLS_H
#define PYDEVMAP_OPENMP_CALLS_RUNTIMECALLS_H

#include "ir/Operation.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace pydevmap {

enum class Effect {
  None, ///< A hint, or a query that every thread of a team answers alike.

  // The answers to these depend on the team. See runtime/answers.c.
  Ends,    ///< Closes a construct.
  Shares,  ///< Gives a member its iterations.
  Elects,  ///< Returns non-zero in one member.
  Barrier, ///< Also copyprivate.
  Reduces,
  Orders,
  Asks, ///< For an id, a size or a level.

  // These do the same on any thread.
  Acquires,
  Releases,
  Flushes,
  Computes,  ///< Touches at most errno and what its arguments point to.
  Allocates, ///< Or frees, or reads the clock.
  Acts,      ///< Any other known part of a standard library.
  Harmless,  ///< The user says so.

  Body,   ///< Its body is here, and is the one that will run.
  Linked, ///< The link decides what runs.

  // Each of these keeps a region as it was written.
  Unseen,
  Pointer,
  Assembly,
  ThreadData,
  TellsThread,
  Blocks,
  Forks,
  Tasks,
  Unsupported
};

/// None stands for any function that is not one of these.
enum class Kmp {
  None,
#define CALL(Id, ...) Id,
#include "openmp/calls/RuntimeCalls.def"
};

Kmp kmpCall(llvm::StringRef Symbol);
inline Kmp kmpCall(const llvm::Instruction &I) {
  return kmpCall(calleeName(I));
}

template <typename SymbolOrCall> bool isKmpCall(const SymbolOrCall &Callee) {
  return kmpCall(Callee) != Kmp::None;
}

inline bool passesClause(Kmp Call) {
  return Call >= Kmp::PushThreads && Call <= Kmp::PushBinding;
}

Effect effectOf(Kmp Call);

/// The first of its symbols.
llvm::StringRef symbolOf(Kmp Call);

/// The table as the OpenMP dialect's built-ins.
std::vector<BuiltinFamily> kmpBuiltins();

/// Looks a symbol up among lists that are written as in RuntimeCalls.def.
template <typename Meaning> class SymbolTable {
public:
  SymbolTable(llvm::ArrayRef<std::pair<Meaning, const char *>> Lists) {
    for (auto [Means, Names] : Lists)
      for (llvm::StringRef Name : llvm::split(Names, ' '))
        if (Name.consume_back("*"))
          Prefixes.emplace_back(Name, Means);
        else if (Name.consume_back("#"))
          for (const char *Width : {"4", "4u", "8", "8u"})
            Whole[(Name + Width).str()] = Means;
        else
          Whole[Name] = Means;
  }

  std::optional<Meaning> find(llvm::StringRef Symbol) const {
    if (auto Found = Whole.find(Symbol); Found != Whole.end())
      return Found->second;
    for (auto [Prefix, Means] : Prefixes)
      if (Symbol.starts_with(Prefix))
        return Means;
    return std::nullopt;
  }

private:
  llvm::StringMap<Meaning> Whole;
  std::vector<std::pair<llvm::StringRef, Meaning>> Prefixes;
};

inline constexpr unsigned ForkBodyOperand = 2;
/// The outlined body takes two thread ids and then the captured values, which
/// follow it in the fork call.
inline constexpr unsigned FirstCapturedParameter = 2;
inline constexpr unsigned forkOperandOf(unsigned Parameter) {
  return Parameter - FirstCapturedParameter + ForkBodyOperand + 1;
}

} // namespace pydevmap

#endif
