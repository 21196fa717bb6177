//===- Alignment.h - A best alignment of two sequences ----------*- C++ -*-===//

#ifndef PYDEVMAP_ALIGN_ALIGNMENT_H
#define PYDEVMAP_ALIGN_ALIGNMENT_H

#include "align/Aligner.h"

#include <string>

namespace pydevmap::align {

/// The steps that turn \p A into \p B: '=' for a match, 'X' for a mismatch, 'D'
/// for a symbol only in A and 'I' for one only in B. Memory is linear.
std::string alignment(Aligner &Scorer, Sequence A, Sequence B);

} // namespace pydevmap::align

#endif
