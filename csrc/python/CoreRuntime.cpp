//===- CoreRuntime.cpp - What built programs hold, and what they write ----===//

#include "linking/Outline.h"
#include "python/Core.h"
#include "runtime/tallies.h"

namespace py = pybind11;

void pydevmap::bindRuntime(py::module_ &Module) {
  using namespace py::literals;
  py::list Fields;
#define PYDEVMAP_FIELD(Name) Fields.append(py::make_tuple(#Name, "u8"));
  PYDEVMAP_TALLY_FIELDS(PYDEVMAP_FIELD)
  auto Array = [](const char *Name, py::object Element) {
    return py::make_tuple(Name, Element, py::make_tuple(int(TallyBuckets)));
  };
  py::list File;
  File.append(Array("counts", py::str("i4")));
  File.append(Array("warm", Fields));
  File.append(Array("first", Fields));
  static_assert(sizeof(Tallies) == TallyBuckets * (4 + 2 * sizeof(Tally)));
  // "file" describes Tallies to numpy.
  Module.attr("TALLY_LAYOUT") = py::dict(
      "format"_a = int(TallyFormat), "variable"_a = PYDEVMAP_FOLDER_VARIABLE,
      "file"_a = File, "calls_a_sample"_a = int(CallsASample));

  Module.def("link_refusals", [](const py::buffer &Contents) {
    py::buffer_info Held = Contents.request();
    std::string_view Bytes(static_cast<const char *>(Held.ptr), Held.size);
    py::list Found;
    if (isLinked(Bytes))
      for (const LinkRefusal &Each : findLinkRefusals(Bytes))
        Found.append(
            py::make_tuple(py::bytes(Each.Id), py::bytes(Each.Hash),
                           py::bytes(Each.Cause), py::bytes(Each.Remedy),
                           py::bytes(Each.Callee), namesOf(Each.Kinds)));
    return Found;
  });
}
