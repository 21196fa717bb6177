//===- Matrix.h - The similarity of every pair of sequences -----*- C++ -*-===//

#ifndef PYDEVMAP_ALIGN_MATRIX_H
#define PYDEVMAP_ALIGN_MATRIX_H

#include "align/Aligner.h"

namespace pydevmap::align {

/// Receives the pairs done and their total. It is called often, only on the
/// caller's thread, and may throw to abandon the work.
using Progress = std::function<void(size_t, size_t)>;

/// Fills the square matrix \p Out, using up to \p Threads threads.
void similarityMatrix(const InstructionSet &Isa, size_t AlphabetSize,
                      const std::vector<Sequence> &Sequences, size_t Threads,
                      const Progress &Report, double *Out);

} // namespace pydevmap::align

#endif
