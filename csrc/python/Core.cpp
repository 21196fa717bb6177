//===- Core.cpp - The pydevmap._core extension ----------------------------===//

#include "python/Core.h"

#include "llvm/Config/llvm-config.h"

#include <cstring>

namespace py = pybind11;

PYBIND11_MODULE(_core, Module) {
  py::register_exception_translator([](std::exception_ptr Thrown) {
    try {
      std::rethrow_exception(Thrown);
    } catch (const pydevmap::InputError &Error) {
      // Messages quote bad input, which need not be UTF-8.
      auto Message = py::reinterpret_steal<py::object>(PyUnicode_DecodeUTF8(
          Error.what(), std::strlen(Error.what()), "replace"));
      py::set_error(
          py::module_::import("pydevmap.errors").attr("PydevmapError"),
          Message);
    }
  });
  Module.attr("LLVM_MAJOR") = LLVM_VERSION_MAJOR;
  pydevmap::bindKernels(Module);
  pydevmap::bindModels(Module);
  pydevmap::bindPins(Module);
  pydevmap::bindRuntime(Module);
  pydevmap::bindSignatures(Module);
}
