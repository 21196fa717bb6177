//===- CoreSignatures.cpp - OpenCL signatures as Python dictionaries ------===//

#include "dialects/opencl/Signature.h"
#include "ir/Parser.h"
#include "python/Core.h"

#include "llvm/IR/Module.h"

namespace py = pybind11;

void pydevmap::bindSignatures(py::module_ &Module) {
  auto Read = [](const std::string &IR, const std::string &Name) {
    using namespace py::literals;
    llvm::LLVMContext Context;
    std::unique_ptr<llvm::Module> M =
        valueOrRaise(parseModule(IR, Name, Context));
    py::list Described;
    for (const KernelSignature &S : readSignatures(*M)) {
      py::list Parameters;
      for (const KernelParameter &P : S.Parameters)
        Parameters.append(
            py::dict("name"_a = P.Name, "space"_a = P.Space, "type"_a = P.Type,
                     "read_only"_a = P.ReadOnly, "write_only"_a = P.WriteOnly));
      Described.append(
          py::make_tuple(S.Name, Parameters, S.Dimensions, S.RequiredLocal));
    }
    return Described;
  };
  Module.def("read_signatures", Read, py::arg("ir"), py::arg("name"));
}
