//===- InputFormula.h - A model input over features and sizes -------------===//
//
// The twin of pydevmap/methods/formula.py, which compiles formulas to postfix.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_MODEL_INPUTFORMULA_H
#define PYDEVMAP_MODEL_INPUTFORMULA_H

#include "model/Plane.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <vector>

namespace pydevmap {

class InputFormula {
public:
  /// Reads terms separated by spaces. Fails unless they leave one value.
  /// \p NumberOf numbers the features and sizes that it reads.
  static std::optional<InputFormula>
  parse(llvm::StringRef Postfix,
        llvm::function_ref<unsigned(llvm::StringRef)> NumberOf);

  /// What a name stands for: a value, or else the free variable of that index.
  struct Meaning {
    double Value;
    std::optional<unsigned> Free;
  };

  /// Returns the formula as a function of the free variables alone, with every
  /// part that does not depend on them computed.
  InputFormula bind(llvm::ArrayRef<Meaning> Names) const;

  /// For a bound formula.
  bool dependsOn(unsigned Free) const;

  /// For a bound formula. The result is finite.
  float evaluate(llvm::ArrayRef<double> Free) const;

  /// For a formula bound to a column size and then a row size: its values over
  /// their grid. Each part is computed only along the axes that it depends on.
  /// \p RowParts receives every largest part that depends on the row alone.
  Plane<float>
  evaluate(llvm::ArrayRef<double> Columns, llvm::ArrayRef<double> Rows,
           std::vector<std::vector<double>> *RowParts = nullptr) const;

private:
  enum Operation : uint8_t {
    Constant,
    Variable,
    Log2,
    Exp2,
    Ceil,
    Floor,
    Add,
    Subtract,
    Multiply,
    Divide,
    Min,
    Max,
    Pow,
  };
  struct Term {
    Operation Op;
    unsigned Index;
    double Value;
  };
  static constexpr unsigned MostDepth = 256;

  static unsigned arity(Operation Op) {
    return Op >= Add ? 2 : Op >= Log2 ? 1 : 0;
  }
  /// Calls \p Use with the function of two doubles that \p Op stands for.
  template <typename User> static auto withFunction(Operation Op, User Use);
  static double apply(Operation Op, double X, double Y);

  std::vector<Term> Terms;
};

} // namespace pydevmap

#endif
