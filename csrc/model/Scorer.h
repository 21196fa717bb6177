//===- Scorer.h - From a kernel's inputs to a score for each choice -------===//

#ifndef PYDEVMAP_MODEL_SCORER_H
#define PYDEVMAP_MODEL_SCORER_H

#include "decision/Facts.h"
#include "model/Plane.h"

#include "llvm/ADT/ArrayRef.h"

#include <memory>

namespace pydevmap {

class Section;

struct InputGrid {
  size_t Rows, Columns;
  std::vector<Plane<float>> Planes;
};

/// A scorer with all the work done that does not depend on an unknown size.
class KernelScorer {
public:
  virtual ~KernelScorer() = default;

  virtual void score(llvm::ArrayRef<float> Inputs,
                     llvm::MutableArrayRef<double> Scores) = 0;

  /// Whether scoreGrid is defined. Otherwise rules probe point by point, and
  /// assume that scores change smoothly with size.
  virtual bool scoresGrids() const { return false; }

  /// Returns scores indexed by row, column and choice.
  virtual std::vector<double> scoreGrid(const InputGrid &) { return {}; }
};

class Scorer {
public:
  virtual ~Scorer() = default;

  virtual bool readsTokens() const { return false; }

  /// Fixes the tokens, and each input for which \p Varies is false.
  virtual std::unique_ptr<KernelScorer>
  specialise(const Facts &Kernel, llvm::ArrayRef<float> Inputs,
             const std::vector<bool> &Varies) const = 0;
};

/// A reader reports faults through \p Spec; its result is then never used.
std::unique_ptr<Scorer> readForest(const Section &Spec, size_t NumInputs,
                                   size_t NumChoices);
std::unique_ptr<Scorer> readNetwork(const Section &Spec, size_t NumInputs,
                                    size_t NumChoices);

} // namespace pydevmap

#endif
