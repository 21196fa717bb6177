//===- Core.h - The parts of the pydevmap._core extension -----------------===//

#ifndef PYDEVMAP_PYTHON_CORE_H
#define PYDEVMAP_PYTHON_CORE_H

#include "llvm/Support/Error.h"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace pydevmap {

/// Reaches Python as pydevmap.errors.PydevmapError.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename T> T valueOrRaise(llvm::Expected<T> Result) {
  if (!Result)
    throw InputError(llvm::toString(Result.takeError()));
  return std::move(*Result);
}

void bindKernels(pybind11::module_ &Module);
void bindModels(pybind11::module_ &Module);
void bindPins(pybind11::module_ &Module);
void bindRuntime(pybind11::module_ &Module);
void bindSignatures(pybind11::module_ &Module);

} // namespace pydevmap

#endif
