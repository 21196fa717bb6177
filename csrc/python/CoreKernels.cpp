//===- CoreKernels.cpp - Kernels as Python dictionaries -------------------===//

#include "decision/Knob.h"
#include "ir/Dialect.h"
#include "ir/Parser.h"
#include "ir/analysis/Variables.h"
#include "ir/features/FeatureList.h"
#include "ir/reading/KernelReader.h"
#include "openmp/examine/RegionFacts.h"
#include "openmp/regions/ConditionalForks.h"
#include "openmp/target/DeviceCode.h"
#include "python/Core.h"

#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace py = pybind11;
using namespace llvm;

namespace pydevmap {
namespace {

/// Names come from file systems and IR, and need not be UTF-8.
py::str text(StringRef Bytes) {
  return py::reinterpret_steal<py::str>(
      PyUnicode_DecodeUTF8(Bytes.data(), Bytes.size(), "replace"));
}

/// A module that holds the canonical kernel and the declarations it needs.
std::string printAlone(const Function &Canonical) {
  ValueToValueMapTy Map;
  std::unique_ptr<Module> Alone =
      CloneModule(*Canonical.getParent(), Map, [&](const GlobalValue *Global) {
        return Global == &Canonical || !isa<Function>(Global);
      });
  auto *Copy = cast<Function>(Map[&Canonical]);
  for (GlobalValue &Global : make_early_inc_range(Alone->global_values()))
    if (&Global != Copy && Global.use_empty())
      Global.eraseFromParent();
  Copy->setName("canonical");
  std::string Text;
  raw_string_ostream(Text) << *Alone;
  return Text;
}

/// Equal tokens and feature names share one object, which keeps large tables
/// small. The vocabulary is bounded, and lives as long as the interpreter.
py::handle word(StringRef Text) {
  static StringMap<py::handle> Words;
  py::handle &Known = Words[Text];
  if (!Known)
    Known = text(Text).release();
  return Known;
}

py::dict describe(const Kernel &K, bool KeepIR) {
  std::string Text;
  raw_string_ostream(Text) << json::Value(kernelFields(K));
  py::dict Fields = py::module_::import("json").attr("loads")(Text), Features;
  py::list Tokens;
  for (const std::string &Token : K.Reading.Tokens)
    Tokens.append(word(Token));
  for (const auto &[Name, Value] : K.Reading.Features)
    Features[word(Name)] = Value;
  Fields["tokens"] = Tokens;
  Fields["features"] = Features;
  if (KeepIR && K.Canonical)
    Fields["ir"] = text(printAlone(*K.Canonical));
  return Fields;
}

std::unique_ptr<Module> parseQuietly(const std::string &IR, StringRef Name,
                                     LLVMContext &Context) {
  // LLVM would print a warning about debug info that is of no use here.
  Context.setDiagnosticHandlerCallBack([](auto, void *) {});
  return valueOrRaise(parseModule(IR, Name, Context));
}

py::list readKernels(const std::string &IR, const std::string &Name,
                     bool KeepIR, const std::vector<std::string> &Harmless,
                     const std::vector<std::string> &Command) {
  LLVMContext Context;
  std::unique_ptr<Module> M = parseQuietly(IR, Name, Context);
  ConditionalForks Shown(*M);
  RememberCaptures WhileReading;
  KernelReader Reader({Harmless, {}});
  std::vector<Kernel> Kernels = findKernels(*M);
  for (Kernel &K : Kernels)
    Reader.read(K, OptionalParts());
  auto Arguments = Command.begin() + !Command.empty();
  refuseOtherDeviceCode(
      Kernels, {{Command.begin(), Arguments}, {Arguments, Command.end()}},
      [](StringRef) { return true; });
  py::list Described;
  for (Kernel &K : Kernels) {
    K.Language->describe(K);
    Described.append(describe(K, KeepIR));
  }
  return Described;
}

py::bytes upgradeIR(const std::string &IR, const std::string &Name) {
  LLVMContext Context;
  std::string Text;
  raw_string_ostream(Text) << *parseQuietly(IR, Name, Context);
  return Text;
}

} // namespace

void bindKernels(py::module_ &Module) {
  using namespace py::literals;
  py::list Knobs, Features;
  for (const Knob *K : knobs())
    Knobs.append(py::dict(
        "name"_a = text(K->Name), "required_sizes"_a = K->RequiredSizes,
        "noun"_a = text(K->KernelNoun),
        "kernel_kind"_a = text(K->KernelKind.empty() ? K->Name : K->KernelKind),
        "as_written"_a =
            K->AsWritten.empty() ? py::none() : py::object(text(K->AsWritten)),
        "default_method"_a = text(K->DefaultMethod),
        "rule_sizes"_a = K->RuleSizes, "unit"_a = text(K->Unit),
        "sizes"_a = K->SizeNames, "tolerance"_a = K->Tolerance));
  for (const FeatureInfo &F : FeatureList)
    Features.append(py::dict("name"_a = F.Name, "of"_a = F.Of,
                             "type"_a = F.Type, "meaning"_a = F.Meaning));
  Module.attr("KNOBS") = Knobs;
  Module.attr("FEATURES") = Features;
  Module.attr("FEATURE_VERSION") = FeatureVersion;
  Module.def("read_kernels", readKernels, py::arg("ir"), py::arg("name"),
             py::arg("keep_ir") = false, py::arg("harmless") = py::list(),
             py::arg("command") = py::list());
  Module.def("producer_major",
             [](const std::string &IR) { return producerMajor(IR); });
  Module.def("upgrade_ir", upgradeIR, py::arg("ir"), py::arg("name"));
}

} // namespace pydevmap
