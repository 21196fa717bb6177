//===- RuntimeCalls.cpp - The calls that clang makes to libomp ------------===//

#include "openmp/calls/RuntimeCalls.h"

using namespace llvm;

namespace pydevmap {

static constexpr std::pair<Kmp, const char *> Symbols[] = {
#define CALL(Id, Names, ...) {Kmp::Id, Names},
#include "openmp/calls/RuntimeCalls.def"
};

Kmp kmpCall(StringRef Symbol) {
  static const SymbolTable<Kmp> Table(Symbols);
  return Symbol.starts_with(symbolOf(Kmp::Other).drop_back())
             ? *Table.find(Symbol)
             : Kmp::None;
}

Effect effectOf(Kmp Call) {
  constexpr Effect Effects[] = {
#define CALL(Id, Names, Does, ...) Effect::Does,
#include "openmp/calls/RuntimeCalls.def"
  };
  return Effects[int(Call) - 1];
}

StringRef symbolOf(Kmp Call) {
  return StringRef(Symbols[int(Call) - 1].second).split(' ').first;
}

std::vector<BuiltinFamily> kmpBuiltins() {
  return {
#define CALL(Id, Names, Does, Class, Is) {Operation::Class, Names, Role::Is},
#include "openmp/calls/RuntimeCalls.def"
  };
}

} // namespace pydevmap
