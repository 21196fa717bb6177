//===- Text.h - Names and paths as text that JSON can hold ----------------===//

#ifndef PYDEVMAP_DECISION_TEXT_H
#define PYDEVMAP_DECISION_TEXT_H

#include "llvm/Support/JSON.h"

namespace pydevmap {

inline llvm::json::Value asUTF8(llvm::StringRef Bytes) {
  return llvm::json::isUTF8(Bytes) ? Bytes.str() : llvm::json::fixUTF8(Bytes);
}

} // namespace pydevmap

#endif
