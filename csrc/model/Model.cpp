//===- Model.cpp - Read a model and check that its parts fit together -----===//

#include "model/Model.h"
#include "decision/FileLimits.h"
#include "ir/features/FeatureList.h"
#include "model/Guard.h"
#include "model/InputFormula.h"
#include "model/ModelFile.h"
#include "model/Scorer.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <cmath>
#include <set>

using namespace llvm;

namespace pydevmap {

static constexpr size_t MostChoices = 1024, MostInputs = 4096;

static const std::vector<std::string> ProfileChoices = {"cpu", "gpu"};

static bool isOneLine(StringRef Text) {
  return !Text.empty() &&
         none_of(Text, [](unsigned char C) { return C < ' ' || C == 0x7f; });
}

static Processor readProcessor(const Section &Spec, StringRef Side) {
  constexpr double Least = 1e-6, Most = 1e9;
  const struct {
    StringRef Key;
    double Processor::*Field;
    double Least;
    bool IsOptional = false;
  } Figures[] = {{"units", &Processor::Units, 1},
                 {"warp", &Processor::Warp, 1},
                 {"launch_us", &Processor::LaunchUs, Least},
                 {"buffer_us", &Processor::BufferUs, 0},
                 {"copy_gb_s", &Processor::CopyGbs, 0},
                 {"memory_gb_s", &Processor::MemoryGbs, Least},
                 {"cache_gb_s", &Processor::CacheGbs, Least},
                 {"coalesced_gb_s", &Processor::CoalescedGbs, Least, true},
                 {"cache_mib", &Processor::CacheMib, 0},
                 {"float_gflops", &Processor::FloatGflops, Least},
                 {"double_gflops", &Processor::DoubleGflops, 0},
                 {"step_ns", &Processor::StepNs, Least},
                 {"line_ns", &Processor::LineNs, Least}};
  Section Given = Spec.section(Side);
  std::vector<StringRef> Keys;
  for (const auto &Figure : Figures)
    Keys.push_back(Figure.Key);
  Given.allowOnly(Keys);
  Processor P = {};
  for (const auto &Figure : Figures) {
    if (Figure.IsOptional && !Given.has(Figure.Key))
      continue;
    double Value = P.*Figure.Field = Given.number(Figure.Key);
    Given.require((Value >= std::max(Figure.Least, Least) && Value <= Most) ||
                      (!Value && !Figure.Least),
                  Side + "." + Figure.Key + " must be " +
                      (Figure.Least == 1 ? "from 1"
                       : Figure.Least    ? "from 1e-6"
                                         : "0, or from 1e-6") +
                      " to 1e9");
  }
  return P;
}

static Profile readSides(const Section &Spec) {
  return {readProcessor(Spec, "cpu"), readProcessor(Spec, "gpu")};
}

Model::Model() = default;
Model::~Model() = default;

Expected<std::unique_ptr<Model>> Model::load(StringRef Path) {
  auto Fail = [&](const Twine &Cause) {
    return createStringError(Path + ": " + Cause);
  };
  sys::fs::file_status Status;
  if (std::error_code Code = sys::fs::status(Path, Status))
    return Fail("cannot read the model: " + Code.message());
  if (!sys::fs::is_regular_file(Status))
    return Fail("a model must be a regular file");
  if (Status.getSize() > ModelLimit.Bytes)
    return Fail(ModelLimit.Refusal);
  // Volatile, so not mapped: a mapped file that shrinks would crash the build.
  auto Buffer = MemoryBuffer::getFile(Path, /*IsText=*/false,
                                      /*RequiresNullTerminator=*/true,
                                      /*IsVolatile=*/true);
  if (!Buffer)
    return Fail("cannot read the model: " + Buffer.getError().message());
  Expected<std::unique_ptr<Model>> Result = parse((*Buffer)->getBuffer());
  if (!Result)
    return Fail(toString(Result.takeError()));
  return Result;
}

Expected<std::unique_ptr<Model>> Model::parse(StringRef Bytes) {
  Expected<std::unique_ptr<ModelFile>> File = ModelFile::open(Bytes);
  if (!File)
    return File.takeError();
  std::unique_ptr<Model> Result(new Model);
  Section Description = (*File)->description();
  if (Description.has("feature_version") &&
      Description.count("feature_version", UINT16_MAX) > FeatureVersion)
    return createStringError(
        "its features are newer than this pydevmap computes: upgrade pydevmap");
  Result->Card = (*File)->card().str();
  if ((*File)->isText()) {
    Result->readProfile(Description);
  } else {
    Result->readIdentity(Description);
    if (Description.has("prices"))
      Result->readPrices(Description.section("prices"));
    else
      Result->readScorer(Description.section("scorer"));
  }
  if (Description.has("profile")) {
    Result->Machine = readSides(Description.section("profile"));
    Description.require(Result->Kind->Name == "device" &&
                            Result->Choices == ProfileChoices,
                        "a profile's choices must be the devices cpu and gpu");
  }
  if (Description.has("guard"))
    Result->Trust = std::make_unique<Guard>(Description.section("guard"),
                                            Result->sizeNames());
  if (Error Fault = (*File)->takeFault())
    return Fault;
  return Result;
}

void Model::readIdentity(const Section &Description) {
  Name = Description.text("name");
  Description.require(isOneLine(Name), "its name is not one line of text");
  const Knob *Named = findKnob(Description.text("kind"));
  if (Description.require(Named, "its kind is not " + knobNames()))
    Kind = Named;
  Targets = Description.texts("targets");
  Choices = Description.texts("choices");
  Description.require(!Choices.empty() && Choices.size() <= MostChoices,
                      "it needs from 1 to " + Twine(MostChoices) + " choices");
  std::set<StringRef> Seen;
  for (StringRef Choice : Choices)
    Description.require((Kind->Unit.empty()
                             ? isOneLine(Choice)
                             : Kind->readChoice(Choice) == Choice) &&
                            Seen.insert(Choice).second,
                        "choice '" + Choice + "' is malformed or repeated");
}

void Model::readProfile(const Section &Description) {
  Description.allowOnly({"format", "version", "name", "card", "cpu", "gpu"});
  Name = Description.text("name");
  Description.require(isOneLine(Name), "its name is not one line of text");
  Kind = findKnob("device");
  Choices = ProfileChoices;
  Machine = readSides(Description);
}

void Model::readPrices(const Section &Spec) {
  Cpu = {Spec.count("fork_cycles", UINT32_MAX),
         std::clamp(Spec.number("confidence"), 0.0, 1.0)};
  InputTexts = {"demand"};
  InputNames = {{"demand", 0}};
  Spec.require(Kind->Name == "threads" && Choices.size() > 1 &&
                   Choices.front() == "1" && Choices.back() == Kind->AsWritten,
               "with prices, its choices must run from 1 thread to all");
}

void Model::readScorer(const Section &Spec) {
  InputTexts = Spec.texts("inputs");
  auto NumberOf = [&](StringRef Name) {
    return InputNames.try_emplace(Name.str(), InputNames.size()).first->second;
  };
  for (StringRef Postfix : Spec.texts("postfix"))
    if (std::optional<InputFormula> Input =
            InputFormula::parse(Postfix, NumberOf))
      Inputs.push_back(std::move(*Input));
    else
      Spec.require(false, "malformed formula '" + Postfix + "'");
  Spec.require(Inputs.size() == InputTexts.size() &&
                   Inputs.size() <= MostInputs,
               "it has too many inputs, or not one formula for each");

  std::string Link = Spec.text("link"), Type = Spec.text("type");
  Softmax = Link == "softmax";
  Spec.require(Softmax || Link == "identity", "unknown link '" + Link + "'");
  if (Type == "forest")
    Scores = readForest(Spec, Inputs.size(), Choices.size());
  else if (Type == "network")
    Scores = readNetwork(Spec, Inputs.size(), Choices.size());
  else
    Spec.require(false, "unknown scorer '" + Type + "'");
}

std::optional<pydevmap_rates>
Model::rates(const Facts &Kernel, double GroupSize, double Launches) const {
  if (!Machine)
    return std::nullopt;
  pydevmap_rates Rates = Machine->rates(Kernel.Features, GroupSize, Launches);
  if (!Scores)
    return Rates;

  std::vector<InputFormula::Meaning> Names(InputNames.size());
  for (const auto &[Name, Number] : InputNames)
    Names[Number].Value = featureOr(Kernel.Features, Name);
  std::vector<float> Values;
  for (const InputFormula &Input : Inputs)
    Values.push_back(Input.bind(Names).evaluate({}));
  double Octaves[2] = {};
  Scores->specialise(Kernel, Values, std::vector<bool>(Values.size()))
      ->score(Values, Octaves);
  for (pydevmap_side *Side : {&Rates.host, &Rates.device}) {
    double Octave = Octaves[Side == &Rates.device];
    double Factor = std::exp2(std::abs(Octave) < 64 ? Octave : 0);
    for (double *Rate : {&Side->serial, &Side->compute, &Side->item,
                         &Side->cache, &Side->memory})
      *Rate *= Factor;
  }
  return Rates;
}

std::optional<Residency> Model::residency(const Facts &Kernel,
                                          const Sizes &Known) const {
  if (!Machine)
    return std::nullopt;
  double Group = Known.count("wgsize") ? Known.at("wgsize") : 0;
  return Residency{*rates(Kernel, Group), *rates(Kernel, Group, INFINITY)};
}

bool Model::readsTokens() const { return Scores && Scores->readsTokens(); }

bool Model::readsOnlyDemand() const {
  return !Machine && !Trust && !readsTokens() && InputNames.size() == 1 &&
         InputNames.count("demand");
}

bool Model::readsSize(StringRef Size) const {
  if (Machine)
    return Size == "transfer";
  return InputNames.count(Size) && is_contained(sizeNames(), Size);
}

bool Model::readsFeature(StringRef Feature) const {
  return (InputNames.count(Feature) && !readsSize(Feature)) ||
         (Machine && Profile::readsFeature(Feature)) ||
         (Trust && Trust->readsFeature(Feature));
}

} // namespace pydevmap
