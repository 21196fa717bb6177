//===- CoreRuntime.cpp - The layout of what measured programs write -------===//

#include "python/Core.h"
#include "runtime/tallies.h"

namespace py = pybind11;

void pydevmap::bindRuntime(py::module_ &Module) {
  using namespace py::literals;
  py::list Fields;
#define PYDEVMAP_FIELD(Name) Fields.append(py::make_tuple(#Name, "u8"));
  PYDEVMAP_TALLY_FIELDS(PYDEVMAP_FIELD)
  Module.attr("TALLY_LAYOUT") = py::dict(
      "format"_a = int(TallyFormat), "variable"_a = PYDEVMAP_FOLDER_VARIABLE,
      "tally"_a = Fields, "buckets"_a = int(TallyBuckets),
      "unknown_bucket"_a = bucketOf(UINT64_MAX),
      "calls_a_sample"_a = int(CallsASample));
}
