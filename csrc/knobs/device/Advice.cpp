//===- Advice.cpp - Changes that would speed up a target construct --------===//

#include "knobs/device/Advice.h"
#include "model/Model.h"

#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace llvm;

namespace pydevmap {
namespace {

/// A profile cannot tell a smaller gain from none.
constexpr double LeastGain = 1.2;
constexpr unsigned AssumedMib = 64;

std::string hoist(const json::Object &Repeats) {
  StringRef Arrays = Repeats.getString("arrays").value_or("");
  if (Arrays.empty())
    Arrays = Repeats.getNumber("share") == 1.0
                 ? "its arrays"
                 : "the arrays that the host does not use there";
  // The host may still reach them through another pointer.
  return formatv("a loop in {0} repeats its copies; put it in a `target data` "
                 "region that maps {1}, with `target update` for any use by "
                 "the host",
                 Repeats.getString("function").value_or(""), Arrays);
}

} // namespace

json::Array adviceFor(const Record &R, const Sizes &Known) {
  const Description &K = *R.About;
  if (!K.IsRead || !R.Asked || !R.Asked->profile())
    return {};
  const json::Object &Seen = K.OfRegion->Details;
  // A few scalars say nothing of the size of arrays that it does not map.
  auto Transfer = Known.find("transfer");
  bool HasItems = Known.count("iterations") || Known.count("items");
  bool HasBytes =
      Transfer != Known.end() && (HasItems || Transfer->second > 64);
  double Bytes = HasBytes ? Transfer->second : AssumedMib << 20;
  LaunchSize Size = LaunchSizer(K.Reading.Features, Known).at(Bytes);
  auto RatesWith = [&](const char *Feature, double Value) {
    Facts Changed = K.Reading;
    Changed.Features[Feature] = Value;
    return *R.Asked->rates(Changed);
  };
  auto Seconds = [&](const pydevmap_rates &Rates, double Items) {
    return pydevmap_device_seconds(&Rates, Items, Size.Work, Size.Footprint,
                                   Size.Copied);
  };
  pydevmap_rates Rates = *R.Asked->rates(K.Reading);
  double Now = Seconds(Rates, Size.Items);

  std::multimap<double, json::Object, std::greater<>> ByGain;
  auto Add = [&](StringRef Kind, std::optional<int64_t> Line, double After,
                 std::string Change) {
    double Gain = std::min(std::round(10 * Now / After) / 10, 1e9);
    if (!(Gain >= LeastGain))
      return;
    json::Object Item{{"kind", Kind},
                      {"line", Line ? Line : Seen.getInteger("line")},
                      {"gain", Gain},
                      {"change", std::move(Change)}};
    if (!HasBytes || !HasItems)
      Item["assumes"] =
          HasBytes ? formatv("{0:N} bytes of data", uint64_t(Bytes)).str()
                   : formatv("{0} MiB of data", AssumedMib).str();
    ByGain.emplace(Gain, std::move(Item));
  };

  if (const json::Object *Repeats = Seen.getObject("repeats")) {
    double Copies = Now - Seconds(RatesWith("resident", 1), Size.Items);
    std::optional<int64_t> Line = Repeats->getInteger("line");
    Add("repeated-copy", Line == 0 ? std::nullopt : Line,
        Now - Copies * Repeats->getNumber("share").value_or(0),
        hoist(*Repeats));
  }
  // The other two need a parallel loop whose work was read in full.
  if (K.Reading.has("host_parallel") && K.Reading.Doubts.empty()) {
    if (K.Reading.has("one_team"))
      Add("missing-teams", std::nullopt,
          Seconds(RatesWith("one_team", 0), Size.Items),
          Seen.get("lacks_teams")
              ? "with no teams it gets one compute unit; write one `target "
                "teams distribute parallel for` directly on the loop, and "
                "give any other statements a `target` of their own"
              : "one team gets one compute unit; remove `num_teams(1)`");
    else if (Size.Items < Rates.device.full && K.Reading.has("loops"))
      Add("few-items", std::nullopt, Seconds(Rates, Rates.device.full),
          formatv("it has {0:N} items, and the card needs {1:N}; share an "
                  "inner loop too, with `collapse` if its iterations are "
                  "independent",
                  uint64_t(Size.Items), uint64_t(Rates.device.full)));
  }
  json::Array Items;
  for (json::Object &Item : make_second_range(ByGain))
    Items.push_back(std::move(Item));
  return Items;
}

} // namespace pydevmap
