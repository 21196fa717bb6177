//===- CorePins.cpp - Pin files, read in Python as the plugin reads them --===//

#include "decision/Pins.h"
#include "python/Core.h"

namespace py = pybind11;

namespace pydevmap {
namespace {

py::object choiceToPython(const std::string &Choice) {
  py::str Text(Choice);
  return std::isdigit(Choice[0]) ? py::object(py::int_(Text))
                                 : py::object(Text);
}

py::dict pinToPython(const Pin &P) {
  py::list Rule;
  for (const Step &S : P.Made.Rule) {
    py::dict Fields;
    for (const auto &[Size, Bound] : S.Bounds)
      Fields[py::str("max_" + Size)] = Bound;
    Fields["decision"] = choiceToPython(S.Choice);
    if (S.Abstained)
      Fields["abstained"] = *S.Abstained;
    Rule.append(Fields);
  }
  py::dict Result(py::arg("id") = P.Id, py::arg("file") = P.File,
                  py::arg("decision") = py::none(),
                  py::arg("rule") = py::none());
  Result["position"] = P.Position;
  Result["kind"] = P.Kind->Name.str();
  if (P.Force)
    Result["force"] = true;
  if (P.Made.Choice)
    Result["decision"] = choiceToPython(*P.Made.Choice);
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
      .def_property_readonly("text", &Pins::text)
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
             const Knob *Kind = findKnob(KindName);
             if (const Pin *Found =
                     Kind ? Self.find(*Kind, Id, File, Hash) : nullptr)
               return Found - Self.all().data();
             return std::nullopt;
           });
}

} // namespace pydevmap
