//===- InputFormula.cpp - A model input over features and sizes -----------===//

#include "model/InputFormula.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <cfloat>
#include <charconv>
#include <cmath>

using namespace llvm;

namespace pydevmap {

std::optional<InputFormula>
InputFormula::parse(StringRef Postfix,
                    function_ref<unsigned(StringRef)> NumberOf) {
  InputFormula Result;
  unsigned Depth = 0;
  Result.Terms.reserve(Postfix.count(' ') + 1);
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
      Next = {Variable, NumberOf(Word), 0};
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

static double finiteOrZero(double X) { return std::abs(X) <= DBL_MAX ? X : 0; }

static float toFloat(double X) {
  return float(std::clamp<double>(X, -FLT_MAX, FLT_MAX));
}

template <typename User>
auto InputFormula::withFunction(Operation Op, User Use) {
  switch (Op) {
  case Log2:
    return Use([](double X, double) { return std::log2(X); });
  case Exp2:
    return Use([](double X, double) { return std::exp2(X); });
  case Ceil:
    return Use([](double X, double) { return std::ceil(X); });
  case Floor:
    return Use([](double X, double) { return std::floor(X); });
  case Subtract:
    return Use(std::minus<>());
  case Multiply:
    return Use(std::multiplies<>());
  case Divide:
    return Use([](double X, double Y) { return X / (Y == 0 ? INFINITY : Y); });
  case Min:
    return Use([](double X, double Y) { return Y < X ? Y : X; });
  case Max:
    return Use([](double X, double Y) { return Y > X ? Y : X; });
  case Pow:
    return Use([](double X, double Y) {
      // Cost models mostly raise sizes to these, and std::pow is slow.
      return Y == 0 ? 1 : Y == 1 ? X : Y == 2 ? X * X : std::pow(X, Y);
    });
  default:
    return Use(std::plus<>());
  }
}

double InputFormula::apply(Operation Op, double X, double Y) {
  return finiteOrZero(withFunction(Op, [&](auto F) { return F(X, Y); }));
}

/// Leaves F(X, Y) in X, repeating each along the axes that it lacks.
template <typename Function>
static void combine(Plane<double> &X, const Plane<double> &Y, Function F) {
  const size_t Rows = std::max(X.Rows, Y.Rows),
               Columns = std::max(X.Columns, Y.Columns);
  if (X.Data.size() < Rows * Columns) {
    std::vector<double> Wide;
    Wide.reserve(Rows * Columns);
    for (size_t R = 0; R < Rows; ++R)
      if (X.Columns < Columns)
        Wide.insert(Wide.end(), Columns, *X.row(R));
      else
        Wide.insert(Wide.end(), X.row(R), X.row(R) + Columns);
    X = {Rows, Columns, std::move(Wide)};
  }
  for (size_t R = 0; R < Rows; ++R) {
    double *Left = &X.Data[R * Columns];
    const double *Right = Y.row(R), Only = *Right;
    if (Y.Columns < Columns)
      for (size_t C = 0; C < Columns; ++C)
        Left[C] = finiteOrZero(F(Left[C], Only));
    else
      for (size_t C = 0; C < Columns; ++C)
        Left[C] = finiteOrZero(F(Left[C], Right[C]));
  }
}

InputFormula InputFormula::bind(ArrayRef<Meaning> Names) const {
  InputFormula Result;
  std::vector<Term> &Bound = Result.Terms;
  for (Term Next : Terms) {
    unsigned Operands = arity(Next.Op);
    if (Next.Op == Variable) {
      const Meaning &Name = Names[Next.Index];
      Next = Name.Free ? Term{Variable, *Name.Free, 0}
                       : Term{Constant, 0, finiteOrZero(Name.Value)};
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

bool InputFormula::dependsOn(unsigned Free) const {
  return any_of(Terms, [&](const Term &T) {
    return T.Op == Variable && T.Index == Free;
  });
}

float InputFormula::evaluate(ArrayRef<double> Free) const {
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
  return toFloat(Top);
}

Plane<float>
InputFormula::evaluate(ArrayRef<double> Columns, ArrayRef<double> Rows,
                       std::vector<std::vector<double>> *RowParts) const {
  auto NoteRowPart = [&](const Plane<double> &Part) {
    if (RowParts && Part.Rows > 1 && Part.Columns == 1)
      RowParts->push_back(Part.Data);
  };
  std::vector<Plane<double>> Stack;
  for (const Term &T : Terms) {
    if (T.Op == Constant) {
      Stack.push_back({1, 1, {T.Value}});
    } else if (T.Op == Variable) {
      Stack.push_back(T.Index
                          ? Plane<double>{Rows.size(), 1, Rows.vec()}
                          : Plane<double>{1, Columns.size(), Columns.vec()});
    } else {
      if (arity(T.Op) == 1)
        Stack.push_back({1, 1, {0}});
      Plane<double> &X = Stack.end()[-2], &Y = Stack.back();
      if (X.Columns > 1 || Y.Columns > 1) {
        NoteRowPart(X);
        NoteRowPart(Y);
      }
      withFunction(T.Op, [&](auto F) { combine(X, Y, F); });
      Stack.pop_back();
    }
  }
  const Plane<double> &Top = Stack.back();
  NoteRowPart(Top);
  Plane<float> Result{Top.Rows, Top.Columns,
                      std::vector<float>(Top.Data.size())};
  transform(Top.Data, Result.Data.begin(), toFloat);
  return Result;
}

} // namespace pydevmap
