//===- CoreModels.cpp - Models and token pooling, for Python --------------===//

#include "knobs/Decider.h"
#include "machine/cpu/price.h"
#include "model/Guard.h"
#include "model/Model.h"
#include "model/ModelFile.h"
#include "model/TokenWindows.h"
#include "python/Core.h"

#include <pybind11/numpy.h>

namespace py = pybind11;
using namespace py::literals;

namespace pydevmap {
namespace {

template <typename T> T fromPython(py::handle Given) {
  auto Text =
      py::module_::import("json").attr("dumps")(Given).cast<std::string>();
  return valueOrRaise(llvm::json::parse<T>(Text));
}

Facts factsOf(const Model &M, py::handle Kernel) {
  Facts Result;
  if (M.readsTokens())
    Result.Tokens = Kernel.attr("tokens").cast<std::vector<std::string>>();
  Result.Features = Kernel.attr("features").cast<FeatureMap>();
  return Result;
}

/// Returns the record that a build would make, as JSON.
std::string recordFor(const Model &M, py::handle Kernel, const Sizes &Known) {
  py::dict Fields;
  for (const char *Name : {"kind", "dialect", "sizes", "doubts", "refusal",
                           "resize_refusal", "demand", "facts"})
    Fields[Name] = Kernel.attr(Name);
  auto K = fromPython<Description>(Fields);
  Facts Reading = factsOf(M, Kernel);
  K.Reading.Tokens = std::move(Reading.Tokens);
  K.Reading.Features = std::move(Reading.Features);
  K.IsRead &= !K.Reading.Features.empty() || K.Reading.Doubts.empty();
  return toJson(decide(K, M.kind(), &M, Known));
}

void bindFormulas(py::module_ &Module) {
  py::enum_<Wording>(Module, "Wording")
      .value("C", Wording::C)
      .value("EXACT", Wording::Exact)
      .value("WORDS", Wording::Words);
  Module.def("print_formula", [](py::handle Tree, Wording How) {
    return print(fromPython<Expression>(Tree), How);
  });
  Module.def("evaluate_formula", [](py::handle Tree, double Trips) {
    return fromPython<Expression>(Tree).evaluate(Trips);
  });
  Module.def("serial_demand", serial_demand);
}

py::dict limitsOf(const pydevmap_side &Side, LaunchSize Size) {
  pydevmap_limits Limits = pydevmap_limits_of(&Side, Size.Items, Size.Work,
                                              Size.Footprint, Size.Copied);
  return py::dict("seconds"_a = pydevmap_seconds(Limits),
                  "launch"_a = Limits.launch, "copies"_a = Limits.copies,
                  "serial"_a = Limits.serial, "compute"_a = Limits.compute,
                  "cache"_a = Limits.cache, "memory"_a = Limits.memory);
}

py::object predict(const Model &M, py::handle Kernel, Sizes Known) {
  Facts Reading = factsOf(M, Kernel);
  std::optional<pydevmap_rates> Rates =
      M.rates(Reading, Known["wgsize"], launchesOf(Known));
  if (!Rates)
    return py::none();
  LaunchSize Size = LaunchSizer(Reading.Features, Known).at(Known["transfer"]);
  return py::dict("items"_a = Size.Items, "work"_a = Size.Work,
                  "footprint"_a = Size.Footprint,
                  "cpu"_a = limitsOf(Rates->host, Size),
                  "gpu"_a = limitsOf(Rates->device, Size));
}

template <typename T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

/// Many streams, pooled a batch at a time.
class TokenStreams {
public:
  TokenStreams(const std::vector<std::vector<uint32_t>> &Streams,
               uint32_t Vocabulary, uint16_t Width, size_t Length)
      : Vocabulary(Vocabulary), Width(Width) {
    check(Vocabulary > 0 && Width > 0 && Width <= Length,
          "needs a vocabulary, and a width from 1 to the length");
    for (const std::vector<uint32_t> &Stream : Streams) {
      for (uint32_t Token : Stream)
        check(Token < Vocabulary, "a token is outside the vocabulary");
      Windows.emplace_back(Stream, Width, Length);
    }
  }

  py::tuple pool(const Array<float> &Table, const Array<size_t> &Batch) const {
    check(Table.ndim() == 3 && Table.shape(0) == Vocabulary &&
              Table.shape(1) == Width,
          "the table's shape must be (vocabulary, width, filters)");
    const py::ssize_t Rows = Batch.size(), Filters = Table.shape(2);
    Array<float> Maxima({Rows, Filters});
    Array<uint32_t> Winners({Rows, Filters});
    for (py::ssize_t I = 0; I < Rows; ++I)
      Windows.at(Batch.data()[I])
          .pool(Table.data(), Filters, Maxima.mutable_data() + I * Filters,
                Winners.mutable_data() + I * Filters);
    return py::make_tuple(Maxima, Winners);
  }

  Array<float> tableGradient(const Array<float> &Gradient,
                             const Array<uint32_t> &Winners,
                             const Array<size_t> &Batch) const {
    check(Gradient.ndim() == 2 && Gradient.shape(0) == Batch.size() &&
              Gradient.size() == Winners.size(),
          "the gradient's shape must be that of the maxima");
    const py::ssize_t Filters = Gradient.shape(1);
    Array<float> Result({Vocabulary, Width, Filters});
    std::fill_n(Result.mutable_data(), Result.size(), 0.0f);
    for (py::ssize_t I = 0; I < Batch.size(); ++I) {
      const TokenWindows &Stream = Windows.at(Batch.data()[I]);
      const uint32_t *Won = Winners.data() + I * Filters;
      check(!Filters || *std::max_element(Won, Won + Filters) < Stream.size(),
            "the winners are not those of this batch");
      Stream.addGradient(Gradient.data() + I * Filters, Won, Filters,
                         Result.mutable_data());
    }
    return Result;
  }

private:
  static void check(bool Condition, const char *Message) {
    if (!Condition)
      throw py::value_error(Message);
  }

  py::ssize_t Vocabulary, Width;
  std::vector<TokenWindows> Windows;
};

} // namespace

void bindModels(py::module_ &Module) {
  bindFormulas(Module);
  Module.attr("MODEL_FORMAT_VERSION") = ModelFile::Version;
  Module.def("ruled_out",
             [](const FeatureMap &Features, double Transfer,
                const Sizes &Known) -> py::object {
               std::string Device =
                   ruledOut(LaunchSizer(Features, Known).at(Transfer)).str();
               if (Device.empty() || !Features.count("work"))
                 return py::none();
               return py::make_tuple(Device, Guard::ruledOutReason(Device));
             });
  py::class_<Model>(Module, "Model")
      .def_static("load",
                  [](const std::string &Path) {
                    return valueOrRaise(Model::load(Path));
                  })
      .def_static("parse",
                  [](const std::string &Bytes) {
                    return valueOrRaise(Model::parse(Bytes));
                  })
      .def_property_readonly("name", &Model::name)
      .def_property_readonly("kind",
                             [](const Model &M) { return M.kind().Name.str(); })
      .def_property_readonly("choices", &Model::choices)
      .def_property_readonly("targets", &Model::targets)
      .def_property_readonly("card", &Model::card)
      .def_property_readonly("inputs", &Model::inputs)
      .def_property_readonly("sizes", &Model::sizeNames)
      .def_property_readonly("reads_tokens", &Model::readsTokens)
      .def("reads_feature",
           [](const Model &M, const std::string &Name) {
             return M.readsFeature(Name);
           })
      .def_property_readonly(
          "is_profile", [](const Model &M) { return M.profile().has_value(); })
      .def("decide", &recordFor)
      .def("predict", &predict)
      .def("probabilities",
           [](const Model &M, py::handle Kernel, const Sizes &Known) {
             return M.probabilities(factsOf(M, Kernel), Known);
           });

  py::class_<TokenStreams>(Module, "TokenStreams")
      .def(py::init<const std::vector<std::vector<uint32_t>> &, uint32_t,
                    uint16_t, size_t>(),
           "streams"_a, "vocabulary"_a, "width"_a, "length"_a)
      .def("pool", &TokenStreams::pool)
      .def("table_gradient", &TokenStreams::tableGradient);
}

} // namespace pydevmap
