//===- CorePins.cpp - Pin files, read in Python as the plugin reads them --===//

#include "decision/Pins.h"
#include "python/Core.h"

namespace py = pybind11;

namespace pydevmap {
namespace {

py::object choiceToPython(Kind K, const std::string &Choice) {
  py::str Text(Choice);
  return K == Kind::Threads ? py::object(py::int_(Text)) : py::object(Text);
}

py::dict pinToPython(const Pin &P) {
  py::list Rule;
  for (const Step &S : P.Answer.Rule) {
    py::dict Fields;
    for (const auto &[Size, Bound] : S.Bounds)
      Fields[py::str("max_" + Size)] = Bound;
    Fields["decision"] = choiceToPython(P.Question, S.Choice);
    if (S.Abstained)
      Fields["abstained"] = *S.Abstained;
    Rule.append(Fields);
  }
  py::dict Result(py::arg("id") = P.Id, py::arg("file") = P.File,
                  py::arg("decision") = py::none(),
                  py::arg("rule") = py::none());
  if (P.Answer.Choice)
    Result["decision"] = choiceToPython(P.Question, *P.Answer.Choice);
  else
    Result["rule"] = Rule;
  return Result;
}

} // namespace

void bindPins(py::module_ &Module) {
  py::class_<Pins>(Module, "Pins")
      .def(py::init([](const std::string &Path) {
        return valueOrRaise(Pins::load(Path));
      }))
      .def("entries",
           [](const Pins &Self) {
             py::list Result;
             for (const Pin &P : Self.all())
               Result.append(pinToPython(P));
             return Result;
           })
      .def("find",
           [](const Pins &Self, const std::string &KindName,
              const std::string &Id, const std::string &File,
              const std::string &Hash) -> std::optional<size_t> {
             Kind K = KindName == "device" ? Kind::Device : Kind::Threads;
             if (const Pin *Found = Self.find(K, Id, File, Hash))
               return Found - Self.all().data();
             return std::nullopt;
           });
}

} // namespace pydevmap
