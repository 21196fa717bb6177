//===- Formula.cpp - A value that is known at a fork, as a tree -----------===//

#include "decision/Formula.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace llvm;

namespace pydevmap {
namespace {

using E = Expression;

constexpr unsigned Tightest = 5, MaxDepth = 600;
/// The test for 0 repeats a divisor's text, which would double at each nested
/// division. A longer divisor goes untested, as doubles can be divided by 0.
constexpr size_t MaxTestedDivisor = 1024;

/// In the order of Expression::Operator. A higher rank binds tighter.
constexpr struct {
  StringLiteral Sign;
  unsigned Operands, Rank;
} Operators[] = {
    {"", 0, 0},   {"bound", 0, 0}, {"iterations", 1, 0}, {"!", 1, 0},
    {"?", 3, 0},  {"&&", 2, 1},    {"||", 2, 1},         {"<", 2, 2},
    {"<=", 2, 2}, {">", 2, 2},     {">=", 2, 2},         {"==", 2, 2},
    {"!=", 2, 2}, {"+", 2, 3},     {"-", 2, 3},          {"*", 2, 4},
    {"/", 2, 4},  {"%", 2, 0},     {"&", 2, 0},          {"|", 2, 0}};

struct Printer {
  Wording How;
  ArrayRef<std::string> Bounds;

  std::string number(int64_t Value, bool AsReal) const {
    bool HasPoint = How <= Wording::C && (AsReal || !isInt<32>(Value));
    std::string Digits = itostr(Value) + (HasPoint ? ".0" : "");
    return Value < 0 ? "(" + Digits + ")" : Digits;
  }

  /// Puts the text in parentheses unless it binds as tightly as Least.
  std::string text(const E &Tree, unsigned Least) const {
    ArrayRef<E> Of = Tree.Operands;
    std::string Sign = Operators[Tree.Op].Sign.str();
    unsigned Rank = Operators[Tree.Op].Rank;
    auto Enclosed = [&](const std::string &Text) {
      return How == Wording::Record || Rank < Least ? "(" + Text + ")" : Text;
    };
    switch (Tree.Op) {
    case E::Number:
      return number(Tree.Value, false);
    case E::Bound:
      return size_t(Tree.Value) < Bounds.size() ? Bounds[Tree.Value]
                                                : "b" + itostr(Tree.Value);
    case E::Iterations:
      return text(Of[0], Least);
    case E::Not:
      if (How != Wording::Record &&
          (Of[0].Op == E::Equal || Of[0].Op == E::Unequal))
        return text(
            {Of[0].Op == E::Equal ? E::Unequal : E::Equal, 0, Of[0].Operands},
            Least);
      return "(!" + text(Of[0], Tightest) + ")";
    case E::Select:
      if (How == Wording::Words && Of[2].evaluate() == 0)
        return text(Of[1], Least);
      if (How == Wording::Words &&
          (Of[0].Op == E::Less || Of[0].Op == E::Greater) &&
          toJSON(Of[0].Operands[0]) == toJSON(Of[1]) &&
          toJSON(Of[0].Operands[1]) == toJSON(Of[2]))
        return (Of[0].Op == E::Less ? "min(" : "max(") + text(Of[1], 0) + ", " +
               text(Of[2], 0) + ")";
      return Enclosed(text(Of[0], 1) + " ? " + text(Of[1], 1) + " : " +
                      text(Of[2], 1));
    case E::Remainder:
    case E::BitAnd:
    case E::BitOr: {
      std::string Cast = How <= Wording::C ? "(long long)" : "";
      return "(" + Cast + text(Of[0], Tightest) + " " + Sign + " " + Cast +
             text(Of[1], Tightest) + ")";
    }
    default:
      break;
    }
    std::string Left = text(Of[0], Rank + (Rank <= Operators[E::Less].Rank)) +
                       " " + Sign + " ";
    if (Tree.Op == E::Divide && Of[1].Op == E::Number)
      return Enclosed(Left + number(Of[1].Value, true));
    std::string Right = text(Of[1], Rank + 1), Whole = Enclosed(Left + Right);
    return Tree.Op == E::Divide && How <= Wording::C &&
                   Right.size() <= MaxTestedDivisor
               ? "(" + Right + " != 0 ? " + Whole + " : 0.0)"
               : Whole;
  }
};

/// Records come from any file, so nothing but arithmetic may get through.
bool read(const json::Value &Given, E &Tree, unsigned Depth) {
  if (std::optional<int64_t> Whole = Given.getAsInteger()) {
    Tree = {E::Number, *Whole};
    return true;
  }
  const json::Array *Parts = Given.getAsArray();
  if (!Parts || Parts->size() < 2 || Depth > MaxDepth)
    return false;
  auto *Found = find_if(drop_begin(Operators), [&](const auto &Each) {
    return Parts->front().getAsString() == StringRef(Each.Sign);
  });
  if (Found == std::end(Operators))
    return false;
  Tree = {E::Operator(Found - Operators),
          (*Parts)[1].getAsInteger().value_or(-1)};
  if (Tree.Op == E::Bound)
    return Tree.Value >= 0;
  return Parts->size() == Found->Operands + 1 &&
         all_of(drop_begin(*Parts), [&](const json::Value &Part) {
           return read(Part, Tree.Operands.emplace_back(), Depth + 1);
         });
}

} // namespace

std::optional<double> Expression::evaluate(std::optional<double> Trips) const {
  if (Op == Iterations && Trips)
    return Trips;
  double Of[3] = {};
  for (auto [N, Operand] : enumerate(Operands))
    if (std::optional<double> Known = Operand.evaluate(Trips))
      Of[N] = *Known;
    else
      return std::nullopt;
  auto [A, B, C] = Of;
  auto Whole = [](double X) { return int64_t(std::clamp(X, -0x1p62, 0x1p62)); };
  // In the order of Operator.
  const double Results[] = {double(Value),
                            0,
                            A,
                            double(!A),
                            A ? B : C,
                            double(A && B),
                            double(A || B),
                            double(A < B),
                            double(A <= B),
                            double(A > B),
                            double(A >= B),
                            double(A == B),
                            double(A != B),
                            A + B,
                            A - B,
                            std::clamp(A * B, -0x1p64, 0x1p64),
                            B ? std::trunc(A / B) : 0,
                            B ? std::fmod(A, B) : 0,
                            double(Whole(A) & Whole(B)),
                            double(Whole(A) | Whole(B))};
  return Op == Bound ? std::nullopt : std::optional(Results[Op]);
}

std::string print(const E &Tree, Wording How, ArrayRef<std::string> Operands) {
  return Printer{How, Operands}.text(
      Tree, How == Wording::C ? Operators[E::Add].Rank : 0);
}

json::Value toJSON(const E &Tree) {
  if (Tree.Op == E::Number)
    return Tree.Value;
  json::Array Parts{StringRef(Operators[Tree.Op].Sign)};
  if (Tree.Op == E::Bound)
    Parts.push_back(Tree.Value);
  for (const E &Operand : Tree.Operands)
    Parts.push_back(toJSON(Operand));
  return Parts;
}

bool fromJSON(const json::Value &Given, E &Tree, json::Path) {
  return read(Given, Tree, 0);
}

json::Value toJSON(const Formula &Given) {
  json::Object Fields{{"formula", Given.constant()
                                      ? utostr(*Given.constant())
                                      : print(Given.Tree, Wording::Record)},
                      {"tree", Given.Tree},
                      {"bounds", Given.Bounds}};
  if (Given.Names != Given.Bounds)
    Fields["names"] = Given.Names;
  return Fields;
}

bool fromJSON(const json::Value &Given, Formula &Read, json::Path At) {
  json::ObjectMapper Fields(Given, At);
  std::string Text;
  if (!Fields || !Fields.map("formula", Text) ||
      !Fields.map("bounds", Read.Bounds))
    return false;
  // A stored table may hold only the text. A constant is then read from it, and
  // any other formula counts as unknown.
  if (!to_integer(Text, Read.Tree.Value, 10))
    Read.Tree = {E::Bound, 0};
  Read.Names = Read.Bounds;
  return Fields.mapOptional("tree", Read.Tree) &&
         Fields.mapOptional("names", Read.Names);
}

} // namespace pydevmap
