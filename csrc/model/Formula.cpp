//===- Formula.cpp - A model input over features and sizes ----------------===//

#include "model/Formula.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <cfloat>
#include <charconv>
#include <cmath>

using namespace llvm;

namespace pydevmap {

std::optional<Formula> Formula::parse(StringRef Postfix) {
  Formula Result;
  unsigned Depth = 0;
  for (StringRef Word : split(Postfix, ' ')) {
    Term Next{StringSwitch<Operation>(Word)
                  .Case("log2", Log2)
                  .Case("exp2", Exp2)
                  .Case("ceil", Ceil)
                  .Case("floor", Floor)
                  .Case("+", Add)
                  .Case("-", Subtract)
                  .Case("*", Multiply)
                  .Case("/", Divide)
                  .Case("min", Min)
                  .Case("max", Max)
                  .Case("pow", Pow)
                  .Default(Constant),
              0, 0};
    if (Word.empty() || Depth < arity(Next.Op))
      return std::nullopt;
    if (Next.Op == Constant && (isAlpha(Word[0]) || Word[0] == '_')) {
      if (!all_of(Word, [](char C) { return isAlnum(C) || C == '_'; }))
        return std::nullopt;
      Next = {Variable, unsigned(Result.Names.size()), 0};
      Result.Names.push_back(Word.str());
    } else if (Next.Op == Constant) {
      auto [End, Fault] = std::from_chars(Word.begin(), Word.end(), Next.Value);
      if (Fault != std::errc() || End != Word.end() ||
          !std::isfinite(Next.Value))
        return std::nullopt;
    }
    Depth = Depth + 1 - arity(Next.Op);
    if (Depth > MostDepth)
      return std::nullopt;
    Result.Terms.push_back(Next);
  }
  if (Depth != 1)
    return std::nullopt;
  return Result;
}

inline double Formula::apply(Operation Op, double X, double Y) {
  auto OrZero = [](double Value) { return std::isfinite(Value) ? Value : 0; };
  switch (Op) {
  case Log2:
    return OrZero(std::log2(X));
  case Exp2:
    return OrZero(std::exp2(X));
  case Ceil:
    return std::ceil(X);
  case Floor:
    return std::floor(X);
  case Add:
    return OrZero(X + Y);
  case Subtract:
    return OrZero(X - Y);
  case Multiply:
    return OrZero(X * Y);
  case Divide:
    return Y == 0 ? 0 : OrZero(X / Y);
  case Min:
    return std::min(X, Y);
  case Max:
    return std::max(X, Y);
  case Pow:
    return OrZero(std::pow(X, Y));
  case Constant:
  case Variable:
    break;
  }
  return 0;
}

Formula Formula::bind(ArrayRef<std::string> Free,
                      function_ref<double(StringRef)> ValueOf) const {
  Formula Result;
  std::vector<Term> &Bound = Result.Terms;
  for (Term Next : Terms) {
    unsigned Operands = arity(Next.Op);
    if (Next.Op == Variable) {
      const std::string &Name = Names[Next.Index];
      Next.Index = find(Free, Name) - Free.begin();
      if (Next.Index == Free.size()) {
        double Value = ValueOf(Name);
        Next = {Constant, 0, std::isfinite(Value) ? Value : 0};
      }
    } else if (Operands) {
      ArrayRef<Term> Last = ArrayRef(Bound).take_back(Operands);
      if (Last.front().Op == Constant && Last.back().Op == Constant) {
        Next = {Constant, 0,
                apply(Next.Op, Last.front().Value, Last.back().Value)};
        Bound.resize(Bound.size() - Operands);
      }
    }
    Bound.push_back(Next);
  }
  return Result;
}

bool Formula::dependsOn(unsigned Free) const {
  return any_of(Terms, [&](const Term &T) {
    return T.Op == Variable && T.Index == Free;
  });
}

float Formula::evaluate(ArrayRef<double> Free) const {
  double Below[MostDepth];
  double Top = 0;
  unsigned Depth = 0;
  for (const Term &T : Terms) {
    if (arity(T.Op) == 0) {
      Below[Depth++] = Top;
      Top = T.Op == Constant ? T.Value : Free[T.Index];
    } else {
      Top = apply(T.Op, arity(T.Op) == 2 ? Below[--Depth] : Top, Top);
    }
  }
  return float(std::clamp<double>(Top, -FLT_MAX, FLT_MAX));
}

} // namespace pydevmap
