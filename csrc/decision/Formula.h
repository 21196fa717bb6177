//===- Formula.h - A value that is known at a fork, as a tree -------------===//

#ifndef PYDEVMAP_DECISION_FORMULA_H
#define PYDEVMAP_DECISION_FORMULA_H

#include "llvm/Support/JSON.h"

namespace pydevmap {

struct Expression {
  enum Operator {
    Number,
    Bound,
    /// Its operand is the trip count of the region's loop.
    Iterations,
    Not,
    Select,
    And,
    Or,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
    Add,
    Subtract,
    Multiply,
    Divide,
    // These work on whole numbers.
    Remainder,
    BitAnd,
    BitOr
  };

  Operator Op = Number;
  /// The number, or which bound it is.
  int64_t Value = 0;
  std::vector<Expression> Operands = {};

  /// Empty if the value depends on a bound. Trips, if given, replaces each
  /// Iterations node.
  std::optional<double> evaluate(std::optional<double> Trips = {}) const;
};

enum class Wording {
  /// C over doubles, with every operation in parentheses, as records hold it.
  Record,
  /// C with only the parentheses that avoid compilers' warnings. It can be the
  /// left side of a comparison.
  C,
  /// For people, with only the parentheses that are needed.
  Exact,
  /// For people, without the tests that keep an empty loop's count at 0.
  Words
};

/// Operands gives the text of each bound. One that it lacks is b0, b1 and so
/// on.
std::string print(const Expression &Tree, Wording How,
                  llvm::ArrayRef<std::string> Operands = {});

/// In JSON, a number stands for itself, and all else is [operator,
/// operands...].
llvm::json::Value toJSON(const Expression &Tree);
bool fromJSON(const llvm::json::Value &Given, Expression &Tree,
              llvm::json::Path At);

struct Formula {
  Expression Tree;
  /// The source text of each bound, where debug information gives it.
  std::vector<std::optional<std::string>> Bounds = {};
  /// The same for people: with no casts, and no tests that guard a load.
  std::vector<std::optional<std::string>> Names = {};

  std::optional<uint64_t> constant() const {
    return Tree.Op == Expression::Number ? std::optional<uint64_t>(Tree.Value)
                                         : std::nullopt;
  }
};

llvm::json::Value toJSON(const Formula &Given);
bool fromJSON(const llvm::json::Value &Given, Formula &Read,
              llvm::json::Path At);

} // namespace pydevmap

#endif
