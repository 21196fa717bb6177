//===- JsonNesting.h - Keep deep JSON from overflowing the stack ----------===//

#ifndef PYDEVMAP_DECISION_JSONNESTING_H
#define PYDEVMAP_DECISION_JSONNESTING_H

#include "llvm/ADT/StringRef.h"

namespace pydevmap {

/// LLVM's JSON parser recurses without a limit.
inline bool nestsTooDeeply(llvm::StringRef Text, unsigned MostNesting) {
  unsigned Depth = 0;
  bool InString = false;
  for (size_t I = 0; I < Text.size(); ++I) {
    char C = Text[I];
    if (C == '"')
      InString = !InString;
    else if (InString)
      I += C == '\\';
    else if ((C == '{' || C == '[') && ++Depth > MostNesting)
      return true;
    else if ((C == '}' || C == ']') && Depth)
      --Depth;
  }
  return false;
}

} // namespace pydevmap

#endif
