//===- Query.cpp - A model's decision for one kernel ----------------------===//

#include "decision/Rule.h"
#include "machine/cpu/price.h"
#include "model/Guard.h"
#include "model/InputFormula.h"
#include "model/Model.h"
#include "model/Scorer.h"

#include "llvm/Support/MathExtras.h"

#include <cmath>

using namespace llvm;

namespace pydevmap {

/// The model as a function of at most two unknown sizes: the first runs along
/// a grid's columns, the second along its rows.
class Model::Query {
public:
  Query(const Model &M, const Facts &Kernel, const Sizes &Known,
        std::vector<std::string> Unknown);

  std::vector<double> probabilities();
  Decision decision();

private:
  /// A label is Choice * NumDoubts + Doubt. OutOfRange + I is about the
  /// unknown size I. UnlessResident is the host's lead where resident data
  /// would overturn it.
  enum Doubt : Label {
    None,
    Unsure,
    RuledOut,
    UnlessResident,
    OutOfRange,
    NumDoubts = OutOfRange + 2
  };
  enum Axis { Columns, Rows };

  struct Pick {
    Label Choice;
    double Probability;
  };

  std::vector<InputFormula::Meaning> lookUpNames(const Facts &Kernel,
                                                 const Sizes &Known);
  void bindScorer(const Facts &Kernel, const Sizes &Known);
  void bindProfile(const Facts &Kernel, const Sizes &Known);
  void consultGuard(const Facts &Kernel, const Sizes &Known);
  void findPivot();
  Pick link(MutableArrayRef<double> Values) const;
  Pick pickAt(uint64_t Row, uint64_t Column);
  double confidence(double Probability) const;
  Label rangeDoubt(uint64_t Row, uint64_t Column) const;
  LaunchSize launchAt(uint64_t Column) const;
  bool gainsByStaying(LaunchSize Size) const;
  Label label(Pick A, uint64_t Row, uint64_t Column) const;
  Label labelAndTally(Pick A, uint64_t Row, uint64_t Column);
  std::vector<bool> findRepeatedRows(const LabelGrid &Grid) const;
  void scoreAtOnce(LabelGrid &Grid);
  LabelGrid survey();
  LabelGrid simplify(const LabelGrid &Grid) const;
  std::vector<Step> steps(const LabelGrid &Grid, const LabelGrid &Probed);
  std::optional<std::string> reason(Label L) const;
  std::string launchesNeeded(ArrayRef<uint64_t> Transfers) const;

  const Model &M;
  const std::vector<std::string> Unknown;
  std::vector<InputFormula> Bound;
  std::vector<float> Inputs;
  std::vector<size_t> Varying;
  std::unique_ptr<KernelScorer> Scorer;
  /// A profile has these in place of a scorer.
  std::optional<pydevmap_rates> Rates;
  /// Set for a profile, if nothing tells how long the data stay on the device.
  std::optional<Residency> Reuse;
  /// Empty where the launch's size cannot be estimated.
  std::optional<LaunchSizer> Sizer;
  std::optional<double> KnownTransfer;
  const uint64_t Launches;
  std::vector<double> Scores;

  /// For each choice, whether physics may rule it out.
  std::vector<bool> Limited;
  double Distance = 0;
  /// Holds at every size.
  std::optional<Reason> Abstention;
  const Guard::Range *Ranges[2] = {};
  /// Confidence is monotone in probability, so trust changes at one pivot.
  double Pivot = 0;
  bool TrustsBelow = true, TrustsAbove = true;
  double ConfidenceSum = 0, ConfidenceCount = 0;
};

/// As in estimator.py: rounding must not break a tie between votes.
static constexpr double Tie = 1e-6;
/// A device that needs more launches than this only draws level.
static constexpr double MostLaunches = 1e9;

Model::Query::Query(const Model &M, const Facts &Kernel, const Sizes &Known,
                    std::vector<std::string> UnknownSizes)
    : M(M), Unknown(std::move(UnknownSizes)), Launches(launchesOf(Known)),
      Scores(M.Choices.size()), Limited(M.Choices.size()) {
  if (!Kernel.Doubts.empty())
    Abstention = Kernel.Doubts.front();
  if (Known.count("transfer"))
    KnownTransfer = Known.at("transfer");
  if (M.Machine || (Kernel.Features.count("work") &&
                    (KnownTransfer || is_contained(Unknown, "transfer"))))
    Sizer.emplace(Kernel.Features, Known);
  if (M.Machine)
    bindProfile(Kernel, Known);
  else
    bindScorer(Kernel, Known);
  if (M.Trust)
    consultGuard(Kernel, Known);
}

void Model::Query::bindProfile(const Facts &Kernel, const Sizes &Known) {
  Rates =
      M.rates(Kernel, Known.count("wgsize") ? Known.at("wgsize") : 0, Launches);
  // A construct's copies are those that its own maps make.
  if (!Known.count("launches") && !isRegion(Kernel.Features))
    Reuse = M.residency(Kernel, Known);
  if (!Abstention && KnownTransfer == 0 && !Known.count("iterations") &&
      !Known.count("items") && featureOr(Kernel.Features, "extent_axes"))
    Abstention = {"nothing is copied, so the launch's size is not known",
                  Reason::UnknownSize};
  if (!Abstention && !Kernel.Features.count("work"))
    Abstention = "the model reads work, which is not known here";
}

void Model::Query::bindScorer(const Facts &Kernel, const Sizes &Known) {
  const std::vector<InputFormula::Meaning> Names = lookUpNames(Kernel, Known);
  std::vector<bool> Varies;
  for (const InputFormula &Input : M.Inputs) {
    const InputFormula &F = Bound.emplace_back(Input.bind(Names));
    Varies.push_back(F.dependsOn(Columns) || F.dependsOn(Rows));
    if (Varies.back())
      Varying.push_back(Inputs.size());
    Inputs.push_back(Varies.back() ? 0 : F.evaluate({}));
  }
  Scorer = M.Scores->specialise(Kernel, Inputs, Varies);
}

std::vector<InputFormula::Meaning>
Model::Query::lookUpNames(const Facts &Kernel, const Sizes &Known) {
  std::vector<InputFormula::Meaning> Names(M.InputNames.size());
  for (const auto &[Name, Number] : M.InputNames) {
    if (auto Free = find(Unknown, Name); Free != Unknown.end())
      Names[Number].Free = Free - Unknown.begin();
    else if (is_contained(M.sizeNames(), Name))
      Names[Number].Value = Known.count(Name) ? Known.at(Name) : 0;
    else if (auto Feature = Kernel.Features.find(Name);
             Feature != Kernel.Features.end())
      Names[Number].Value = Feature->second;
    else if (!Abstention)
      Abstention = "the model reads " + Name + ", which is not known here";
  }
  return Names;
}

void Model::Query::consultGuard(const Facts &Kernel, const Sizes &Known) {
  Distance = M.Trust->distance(Kernel.Features);
  findPivot();
  for (auto [Choice, Name] : enumerate(M.Choices))
    Limited[Choice] = M.Trust->limits(Name);
  if (auto Why = M.Trust->abstention(Kernel.Features, Distance);
      Why && !Abstention)
    Abstention = {*Why, Reason::Unsure};
  for (const Guard::Range &Range : M.Trust->ranges()) {
    auto Size = Known.find(Range.Size);
    uint64_t Sharers = Range.Size == "transfer" ? Launches : 1;
    if (!Abstention && Size != Known.end() &&
        !Range.contains(Size->second / Sharers))
      Abstention = {Range.reason(), Reason::Unsure};
    for (size_t I = 0; I < Unknown.size(); ++I)
      if (Unknown[I] == Range.Size)
        Ranges[I] = &Range;
  }
}

void Model::Query::findPivot() {
  TrustsBelow = M.Trust->trusts(confidence(0));
  TrustsAbove = M.Trust->trusts(confidence(1));
  for (double Step = 0.5; Step > 1e-12; Step /= 2)
    if (M.Trust->trusts(confidence(Pivot + Step)) == TrustsBelow)
      Pivot += Step;
}

/// Turns scores into probabilities, in place, and picks from them.
inline Model::Query::Pick
Model::Query::link(MutableArrayRef<double> Values) const {
  double Top = -INFINITY;
  for (double &Value : Values)
    Top = std::max(Top, Value = std::isfinite(Value) ? Value : 0);
  if (M.Softmax) {
    double Sum = 0;
    for (double &Value : Values)
      Sum += Value = Value == Top ? 1 : std::exp(Value - Top);
    Top = 1 / Sum;
    for (double &Value : Values)
      Value *= Top;
  }
  Label Choice = 0;
  while (Values[Choice] < Top - Tie)
    ++Choice;
  return {Choice, Values[Choice]};
}

Model::Query::Pick Model::Query::pickAt(uint64_t Row, uint64_t Column) {
  if (Rates) {
    double Lead = deviceSpeedup(*Rates, launchAt(Column));
    // Odds of 4 to 1 for a side that is predicted to be twice as fast.
    Scores[0] = 1 / (1 + Lead * Lead);
    Scores[1] = 1 - Scores[0];
    Label Choice = Scores[1] > Scores[0] + Tie;
    return {Choice, Scores[Choice]};
  }
  for (size_t I : Varying)
    Inputs[I] = Bound[I].evaluate({double(Column), double(Row)});
  Scorer->score(Inputs, Scores);
  return link(Scores);
}

std::vector<double> Model::Query::probabilities() {
  pickAt(0, 0);
  return Scores;
}

double Model::Query::confidence(double Probability) const {
  return M.Trust ? M.Trust->confidence(Probability, Distance)
                 : std::clamp(Probability, 0.0, 1.0);
}

Label Model::Query::rangeDoubt(uint64_t Row, uint64_t Column) const {
  if (Ranges[Columns] && !Ranges[Columns]->contains(Column / Launches))
    return OutOfRange + Label(Columns);
  if (Ranges[Rows] && !Ranges[Rows]->contains(Row))
    return OutOfRange + Label(Rows);
  return None;
}

LaunchSize Model::Query::launchAt(uint64_t Column) const {
  return Sizer->at(KnownTransfer.value_or(Column));
}

bool Model::Query::gainsByStaying(LaunchSize Size) const {
  // One core ends a tiny launch before a GPU has started.
  return Size.Footprint > 0 && ruledOut(Size) != "gpu" &&
         Reuse->breakEven(Size) < MostLaunches;
}

Label Model::Query::label(Pick A, uint64_t Row, uint64_t Column) const {
  Label Base = A.Choice * NumDoubts;
  if (Abstention)
    return Base;
  if (Label Outside = rangeDoubt(Row, Column))
    return Base + Outside;
  if (Reuse && M.Choices[A.Choice] == "cpu" && gainsByStaying(launchAt(Column)))
    return Base + UnlessResident;
  if (Sizer && Limited[A.Choice] &&
      ruledOut(launchAt(Column)) == M.Choices[A.Choice])
    return Base + RuledOut;
  return Base +
         ((A.Probability <= Pivot ? TrustsBelow : TrustsAbove) ? None : Unsure);
}

Label Model::Query::labelAndTally(Pick A, uint64_t Row, uint64_t Column) {
  // Other columns would bias the mean: probes crowd around the boundaries.
  // So would transfers of a few bytes, in a range with no lower end.
  constexpr uint64_t FewBytes = 16;
  bool IsTiny = Column <= FewBytes && Ranges[Columns] &&
                !Ranges[Columns]->Low && Unknown[Columns] == "transfer";
  Label L = label(A, Row, Column);
  if (isPowerOf2_64(Column) && !IsTiny && !rangeDoubt(Row, Column) &&
      L % NumDoubts != UnlessResident) {
    ConfidenceSum += confidence(A.Probability);
    ++ConfidenceCount;
  }
  return L;
}

std::optional<std::string> Model::Query::reason(Label L) const {
  if (L % NumDoubts >= OutOfRange)
    return Ranges[L % NumDoubts - OutOfRange]->reason();
  if (L % NumDoubts == RuledOut)
    return Guard::ruledOutReason(M.Choices[L / NumDoubts]);
  if (L % NumDoubts == Unsure)
    return Guard::Unsure;
  return std::nullopt;
}

/// The fewest launches with which the device wins at any of these sizes.
std::string Model::Query::launchesNeeded(ArrayRef<uint64_t> Transfers) const {
  double Fewest = MostLaunches;
  for (uint64_t Transfer : Transfers)
    Fewest = std::min(Fewest, Reuse->breakEven(launchAt(Transfer)));
  return "gpu if the data stay for " +
         std::to_string(uint64_t(std::max(Fewest, 1.0)) + 1) +
         " launches or more";
}

/// Models often read the row size coarsely, such as in whole octaves.
std::vector<bool> Model::Query::findRepeatedRows(const LabelGrid &Grid) const {
  const std::vector<double> RowSizes(Grid.Rows.begin(), Grid.Rows.end());
  std::vector<std::vector<double>> Parts;
  for (size_t I : Varying)
    if (Bound[I].dependsOn(Rows))
      Bound[I].evaluate({0, 1}, RowSizes, &Parts);
  std::vector<bool> Repeats(RowSizes.size());
  auto InRange = [&](size_t R) {
    return !Ranges[Rows] || Ranges[Rows]->contains(RowSizes[R]);
  };
  for (size_t R = 1; R < Repeats.size(); ++R)
    Repeats[R] = InRange(R) == InRange(R - 1) && all_of(Parts, [&](auto &Part) {
                   return Part[R] == Part[R - 1];
                 });
  return Repeats;
}

void Model::Query::scoreAtOnce(LabelGrid &Grid) {
  const std::vector<bool> Repeats = findRepeatedRows(Grid);
  const std::vector<double> ColumnSizes(Grid.Columns.begin(),
                                        Grid.Columns.end());
  std::vector<double> RowSizes;
  for (size_t R = 0; R < Repeats.size(); ++R)
    if (!Repeats[R])
      RowSizes.push_back(Grid.Rows[R]);
  InputGrid Planes{RowSizes.size(), ColumnSizes.size(), {}};
  for (const InputFormula &Input : Bound)
    Planes.Planes.push_back(Input.evaluate(ColumnSizes, RowSizes));

  std::vector<double> All = Scorer->scoreGrid(Planes);
  double *Cell = All.data();
  std::vector<Label> Labels(ColumnSizes.size());
  for (size_t R = 0; R < Repeats.size(); ++R) {
    for (size_t C = 0; !Repeats[R] && C < Labels.size();
         ++C, Cell += Scores.size())
      Labels[C] = labelAndTally(link({Cell, Scores.size()}), Grid.Rows[R],
                                Grid.Columns[C]);
    Grid.Labels.push_back(Labels);
  }
}

LabelGrid Model::Query::survey() {
  const bool HasRows = Unknown.size() == 2;
  const Guard::Range *Trained = Ranges[Columns];
  LabelGrid Grid{
      HasRows ? workGroupAxis() : std::vector<uint64_t>{0},
      Trained ? denseAxis(Trained->Low * Launches, Trained->High * Launches)
              : denseAxis(0, INFINITY),
      {}};
  if (Scorer && Scorer->scoresGrids())
    scoreAtOnce(Grid);
  else
    probeGrid(Grid, HasRows ? 32 : 4, [&](uint64_t Row, uint64_t Column) {
      return labelAndTally(pickAt(Row, Column), Row, Column);
    });
  return Grid;
}

/// A short rule never trusts what the model would not choose, and gives no
/// reason that is false. It saves steps by abstaining more, or by passing over
/// a narrow band of low confidence.
LabelGrid Model::Query::simplify(const LabelGrid &Grid) const {
  // A thread rule needs a step for each count.
  if (Unknown[Columns] != "transfer")
    return Grid;
  // Any other doubt in its place would hide the advice.
  if (any_of(Grid.Labels[0],
             [](Label L) { return L % NumDoubts == UnlessResident; }))
    return Grid;
  std::vector<Label> Spare;
  for (Label Choice = 0; !Abstention && Choice < M.Choices.size(); ++Choice)
    Spare.push_back(Choice * NumDoubts + Unsure);
  return shorten(Grid, Spare, [&](Label Wanted, Label Given) -> double {
    bool Differs = Wanted / NumDoubts != Given / NumDoubts;
    if (Wanted == Given || Abstention)
      return Differs;
    if (Given % NumDoubts == Unsure)
      return (Wanted % NumDoubts == None ? 1 : 0.01) + 0.1 * Differs;
    return !Differs && Wanted % NumDoubts == Unsure && Given % NumDoubts == None
               ? 2
               : INFINITY;
  });
}

std::vector<Step> Model::Query::steps(const LabelGrid &Grid,
                                      const LabelGrid &Probed) {
  auto Probe = [&](uint64_t Row, uint64_t Column) {
    return label(pickAt(Row, Column), Row, Column);
  };
  std::vector<Step> Steps;
  ArrayRef<uint64_t> Above = Grid.Columns;
  for (const RuleLine &Line : fitRule(Grid, Probed, Probe)) {
    Step &S = Steps.emplace_back();
    if (Line.MostColumn)
      S.Bounds[Unknown[Columns]] = *Line.MostColumn;
    if (Line.MostRow)
      S.Bounds[Unknown[Rows]] = *Line.MostRow;
    S.Choice = M.Choices[Line.Gives / NumDoubts];
    ArrayRef<uint64_t> Within = Above.take_while(
        [&](uint64_t Size) { return Size <= Line.MostColumn.value_or(Size); });
    Above = Above.drop_front(Within.size());
    // A profile's rule has one row, so its lines follow one another.
    S.Abstained = Line.Gives % NumDoubts == UnlessResident
                      ? launchesNeeded(Within)
                      : reason(Line.Gives);
  }
  return Steps;
}

Decision Model::Query::decision() {
  auto Finish = [&](Decision Made) {
    if (Abstention)
      Made.abstain(*Abstention);
    Made.simplify();
    return Made;
  };
  if (Unknown.empty()) {
    Pick A = pickAt(0, 0);
    Label L = label(A, 0, 0);
    if (L % NumDoubts == UnlessResident) {
      Abstention = {launchesNeeded({0}), Reason::Unsure};
      return Finish(Decision::fixed(M.Choices[A.Choice]));
    }
    return Finish({std::nullopt,
                   confidence(A.Probability),
                   {{{}, M.Choices[A.Choice], reason(L)}}});
  }

  LabelGrid Probed = survey(), Grid = simplify(Probed);
  auto Some = [&](auto Holds) {
    return any_of(Grid.Labels, [&](auto &Row) { return any_of(Row, Holds); });
  };
  if (!Some([](Label L) {
        return L % NumDoubts == None || L % NumDoubts == UnlessResident;
      })) {
    Abstention = {Guard::Unsure, Reason::Unsure};
    for (std::vector<Label> &Row : Probed.Labels)
      for (Label &L : Row)
        L -= L % NumDoubts;
    Grid = simplify(Probed);
  }
  const Label First = Grid.Labels[0][0] / NumDoubts;
  // A plain decision has no step for sizes outside the trained range.
  bool IsPlain = !Some([&](Label L) {
    return L / NumDoubts != First || L % NumDoubts == Unsure ||
           L % NumDoubts == RuledOut || L % NumDoubts == UnlessResident;
  });

  Decision Result;
  if (ConfidenceCount)
    Result.Confidence = ConfidenceSum / ConfidenceCount;
  if (IsPlain)
    Result.Choice = M.Choices[First];
  else
    Result.Rule = steps(Grid, Probed);
  return Finish(Result);
}

Decision Model::priced(const Facts &Kernel, const Sizes &Known) const {
  uint64_t Most = serial_demand(Cpu->ForkCycles);
  Decision Made{std::nullopt,
                Cpu->Confidence,
                {},
                ArrayRef(Kernel.Doubts).take_front(),
                /*IsPriced=*/true};
  if (!Known.count("demand"))
    Made.Rule = {{{{"demand", Most}}, Choices.front(), std::nullopt},
                 {{}, Choices.back(), std::nullopt}};
  else if (Known.at("demand") <= Most)
    Made.Choice = Choices.front();
  else // Keeping the team is sure to do no harm.
    Made.Choice = Choices.back(), Made.Confidence = 1;
  return Made;
}

/// A trained model learnt from each launch's share of the copies.
static Sizes forOneLaunch(Sizes Known) {
  if (auto Transfer = Known.find("transfer"); Transfer != Known.end())
    Transfer->second /= launchesOf(Known);
  Known.erase("launches");
  return Known;
}

Decision Model::byShareOfCopies(const Facts &Kernel, const Sizes &Known) const {
  Decision Made = decide(Kernel, forOneLaunch(Known));
  uint64_t Launches = launchesOf(Known);
  for (Step &S : Made.Rule)
    if (auto Bound = S.Bounds.find("transfer"); Bound != S.Bounds.end())
      Bound->second = std::min<uint64_t>(
          SaturatingMultiplyAdd(Bound->second, Launches, Launches - 1),
          INT64_MAX);
  return Made;
}

Decision Model::decide(const Facts &Kernel, const Sizes &Known) const {
  if (Cpu)
    return priced(Kernel, Known);
  if (!Machine && Known.count("launches"))
    return byShareOfCopies(Kernel, Known);
  std::vector<std::string> Unknown = sizeNames();
  erase_if(Unknown, [&](const std::string &Size) {
    return Known.count(Size) || !readsSize(Size);
  });
  // A rule at a fork must be cheap, so it tests only one size, and the other
  // counts as 0. If the caller gives the iterations, they usually stand in for
  // the demand.
  if (readsSize("demand") && readsSize("iterations")) {
    bool ByDemand = Kernel.has("by_demand") &&
                    (!Known.count("iterations") || Kernel.has("team_heaviest"));
    erase(Unknown, ByDemand ? "iterations" : "demand");
  }
  return Query(*this, Kernel, Known, std::move(Unknown)).decision();
}

std::vector<double> Model::probabilities(const Facts &Kernel,
                                         const Sizes &Known) const {
  if (!Cpu)
    return Query(*this, Kernel, Machine ? Known : forOneLaunch(Known), {})
        .probabilities();
  std::vector<double> Chances(Choices.size());
  if (!Known.count("demand") ||
      Known.at("demand") <= serial_demand(Cpu->ForkCycles))
    Chances.front() = Cpu->Confidence;
  Chances.back() += 1 - Chances.front();
  return Chances;
}

} // namespace pydevmap
