//===- Align.cpp - The pydevmap._align extension --------------------------===//

#include "align/Alignment.h"
#include "align/Matrix.h"

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <chrono>
#include <unordered_map>

namespace py = pybind11;
using namespace pydevmap::align;

namespace {

/// Python sequences with their tokens numbered from 0. Tokens that are equal
/// in Python get one number. This runs before the threads start, so the common
/// tokens, small integers, are numbered without hashing.
class Corpus {
public:
  explicit Corpus(const py::iterable &Inputs) {
    for (py::handle Input : Inputs)
      Storage.push_back(number(Input));
    Sequences.assign(Storage.begin(), Storage.end());
  }

  size_t alphabetSize() const { return Count; }

  std::vector<Sequence> Sequences;

private:
  static constexpr int64_t SmallLimit = 1 << 16;
  static constexpr Symbol Unseen = ~Symbol(0);

  std::vector<Symbol> number(py::handle Input) {
    if (!PyList_Check(Input.ptr()) && py::isinstance<py::array>(Input)) {
      const auto Array = py::reinterpret_borrow<py::array>(Input);
      const char Kind = Array.dtype().kind();
      if (Array.ndim() != 1)
        throw py::type_error("a sequence must have one dimension");
      if (Kind == 'i' && Array.itemsize() == 4)
        return numberArray<int32_t>(Array);
      if (Kind == 'i' || (Kind == 'u' && Array.itemsize() < 8))
        return numberArray<int64_t>(Array);
    }
    // A tuple cannot change under us while a token's __hash__ runs.
    const py::tuple Tokens(py::reinterpret_borrow<py::object>(Input));
    std::vector<Symbol> Symbols(Tokens.size());
    for (size_t I = 0; I < Symbols.size(); ++I)
      Symbols[I] = numberObject(PyTuple_GET_ITEM(Tokens.ptr(), I));
    return Symbols;
  }

  template <class Integer>
  std::vector<Symbol> numberArray(const py::array &Array) {
    const py::array_t<Integer, py::array::c_style | py::array::forcecast>
        Values(Array);
    std::vector<Symbol> Symbols(Values.size());
    std::transform(Values.data(), Values.data() + Values.size(),
                   Symbols.begin(),
                   [this](int64_t Value) { return numberInteger(Value); });
    return Symbols;
  }

  Symbol numberInteger(int64_t Value) {
    if (uint64_t(Value) < Small.size() && Small[Value] != Unseen)
      return Small[Value];
    if (Value < 0 || Value >= SmallLimit) {
      const auto [Entry, IsNew] = Large.try_emplace(Value, Unseen);
      return IsNew ? Entry->second = numberByHash(py::int_(Value))
                   : Entry->second;
    }
    Small.resize(std::max<size_t>(Small.size(), Value + 1), Unseen);
    return Small[Value] = numberByHash(py::int_(Value));
  }

  Symbol numberObject(PyObject *Token) {
    if (PyLong_CheckExact(Token)) {
      int Overflow = 0;
      const int64_t Value = PyLong_AsLongLongAndOverflow(Token, &Overflow);
      if (!Overflow)
        return numberInteger(Value);
    }
    return numberByHash(Token);
  }

  Symbol numberByHash(py::handle Token) {
    const py::int_ Next(Count);
    PyObject *Number =
        PyDict_SetDefault(Numbers.ptr(), Token.ptr(), Next.ptr());
    if (!Number)
      throw py::error_already_set();
    Count = Numbers.size();
    return PyLong_AsSize_t(Number);
  }

  std::vector<std::vector<Symbol>> Storage;
  py::dict Numbers;
  size_t Count = 0;
  /// Caches in front of Numbers.
  std::vector<Symbol> Small;
  std::unordered_map<int64_t, Symbol> Large;
};

/// Lets Python handle Ctrl-C, now and then, during work without the GIL.
class Heartbeat {
public:
  template <class Action> void operator()(Action &&WithGil) {
    if (Clock::now() < Due)
      return;
    py::gil_scoped_acquire Gil;
    if (PyErr_CheckSignals())
      throw py::error_already_set();
    WithGil();
    Due = Clock::now() + Interval;
  }

private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds Interval{100};
  Clock::time_point Due = Clock::now() + Interval;
};

const InstructionSet &findInstructionSet(const std::string &Name) {
  for (const InstructionSet &Isa : instructionSets())
    if (Isa.Name == Name)
      return Isa;
  throw py::value_error("this processor has no instruction set '" + Name + "'");
}

template <class Action>
auto withPair(const py::object &A, const py::object &B, const std::string &Isa,
              Action Act) {
  const Corpus Pair(py::make_tuple(A, B));
  py::gil_scoped_release NoGil;
  Heartbeat Beat;
  Aligner Scorer(findInstructionSet(Isa), Pair.alphabetSize(),
                 [&] { Beat([] {}); });
  return std::invoke(Act, Scorer, Pair.Sequences[0], Pair.Sequences[1]);
}

py::array_t<double> matrix(const py::iterable &Inputs, size_t Threads,
                           const py::object &Callback, const std::string &Isa) {
  const Corpus All(Inputs);
  const size_t Size = All.Sequences.size();
  py::array_t<double> Result({Size, Size});
  double *Out = Result.mutable_data();
  size_t Pairs = 0;
  auto Tell = [&](size_t Done) {
    if (!Callback.is_none())
      Callback(Done, Pairs);
  };
  {
    py::gil_scoped_release NoGil;
    Heartbeat Beat;
    auto Report = [&](size_t Done, size_t Total) {
      Pairs = Total;
      Beat([&] { Tell(Done); });
    };
    similarityMatrix(findInstructionSet(Isa), All.alphabetSize(), All.Sequences,
                     Threads, Report, Out);
  }
  Tell(Pairs);
  return Result;
}

} // namespace

PYBIND11_MODULE(_align, Module) {
  py::list Names;
  for (const InstructionSet &Isa : instructionSets())
    Names.append(Isa.Name);
  Module.attr("INSTRUCTION_SETS") = py::tuple(Names);

  auto DefineForPair = [&](const char *Name, auto Act) {
    Module.def(Name, [Act](const py::object &A, const py::object &B,
                           const std::string &Isa) {
      return withPair(A, B, Isa, Act);
    });
  };
  DefineForPair("score", &Aligner::score);
  DefineForPair("similarity", &Aligner::similarity);
  DefineForPair("alignment", &alignment);
  Module.def("similarity_matrix", &matrix);
}
