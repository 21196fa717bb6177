//===- Tokens.h - A canonical kernel as a token stream, and its hash ------===//

#ifndef PYDEVMAP_IR_FEATURES_TOKENS_H
#define PYDEVMAP_IR_FEATURES_TOKENS_H

#include "ir/analysis/Analyses.h"

namespace pydevmap {

/// The filtered stream of Parisi et al. 2022: opcodes, types and built-ins
/// stay, and names and constants become placeholders.
std::vector<std::string> tokenize(const Analyses &A);

/// 16 hexadecimal digits over the operations, their wiring and their constants.
std::string canonicalHash(const LoopNest &Nest);

} // namespace pydevmap

#endif
