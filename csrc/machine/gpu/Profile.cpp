//===- Profile.cpp - A host and a GPU, and what a kernel costs on each ----===//
//
// The constants are typical figures from the vendors' optimisation guides. None
// was fitted to timings.
//
//===----------------------------------------------------------------------===//

#include "machine/gpu/Profile.h"
#include "machine/gpu/LaunchSize.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <cmath>

using namespace llvm;

namespace pydevmap {
namespace {

constexpr double CacheLine = 64, Sector = 32;
/// The team that LLVM's offload runtime starts, and a usual work-group.
constexpr double UsualGroup = 128;
/// Seconds: longer than any launch, for a kernel that a device cannot run.
constexpr double Never = 1e18;

/// What an operation costs beyond a plain one, in plain operations.
struct Surcharge {
  const char *Feature;
  double OnCores, OnWarps;
  /// Whether floating-point units do it, at the kernel's precision.
  bool IsFloat;
};
constexpr Surcharge Surcharges[] = {
    {"work_math", 50, 24, true},      {"work_float_div", 10, 16, true},
    {"work_int_div", 15, 20, false},  {"work_atomic", 50, 30, false},
    {"work_image", 30, 4, false},     {"work_barrier", 8, 4, false},
    {"work_data_tests", 2, 0, false}, {"work_lock", 250, 2000, false}};

/// Operations with which each thread of a GPU adds its value to a reduction.
constexpr double ReductionSteps = 100;

double surcharges(const FeatureMap &F, double Surcharge::*On, bool OfFloats) {
  double Sum = 0;
  for (const Surcharge &S : Surcharges)
    if (S.IsFloat == OfFloats)
      Sum += S.*On * featureOr(F, S.Feature);
  return Sum;
}

double doubleShare(const FeatureMap &F) {
  return featureOr(F, "work_double") /
         std::max(featureOr(F, "work_float"), 1e-9);
}

/// Seconds for one item's floating point, at the peak rates.
double floatSeconds(const Processor &P, const FeatureMap &F, double Extra) {
  double Double = P.DoubleGflops ? doubleShare(F) : 0;
  return (featureOr(F, "work_float") + Extra) * 1e-9 *
         ((1 - Double) / P.FloatGflops +
          (Double ? Double / P.DoubleGflops : 0));
}

/// How much a CPU's compiler gains from vectors. OpenCL's runs neighbouring
/// items in lanes; a C compiler takes only simple innermost loops.
double vectorGain(const FeatureMap &F) {
  auto Has = [&](const char *Name) { return featureOr(F, Name) > 0; };
  if (Has("work_atomic") || Has("work_image") || Has("loops_on_data") ||
      Has("traffic_scattered") || !featureOr(F, "extent_axes", 1))
    return 1;
  if (!isRegion(F))
    return doubleShare(F) > 0.5 || Has("work_math") || Has("loops") ? 2 : 4;
  bool IsSimple = !Has("work_math") && !Has("work_data_tests") &&
                  !Has("reductions") && featureOr(F, "loop_depth") <= 1;
  return IsSimple ? 2 : 1;
}

/// These two fill the rates that follow the operations, for one whole item.
void costOnCores(const Processor &P, const FeatureMap &F, pydevmap_side &S) {
  double Steps = featureOr(F, "work") +
                 surcharges(F, &Surcharge::OnCores, true) +
                 surcharges(F, &Surcharge::OnCores, false);
  double Lines = featureOr(F, "traffic_thread", featureOr(F, "bytes_global"));
  // Neighbouring items in the lanes of a vector share lines, as in a warp.
  if (!isRegion(F))
    Lines =
        std::clamp(featureOr(F, "traffic_warp"), Lines / vectorGain(F), Lines);
  double Computing = Steps * P.StepNs * 1e-9 / vectorGain(F);
  S.serial = std::max(Computing, Lines / CacheLine * P.LineNs * 1e-9);
  S.compute = std::max(Computing / P.Units, floatSeconds(P, F, 0));
  S.cache = Lines / (P.CacheGbs * 1e9);
  S.scattered = featureOr(F, "traffic_scattered") * CacheLine;
}

void costOnWarps(const Processor &P, const FeatureMap &F, double Group,
                 pydevmap_side &S) {
  double Work = featureOr(F, "work");
  double FloatExtra = surcharges(F, &Surcharge::OnWarps, true);
  double Others = Work - featureOr(F, "work_float") +
                  surcharges(F, &Surcharge::OnWarps, false);
  // The peak counts a fused multiply-add, which is one instruction, as two.
  double Instruction = 2e-9 / P.FloatGflops;
  // A warp runs both sides of a branch, and waits for its longest loop.
  double Divergence =
      featureOr(F, "loops_on_data")
          ? 2
          : 1 + std::min(1.0, 4 * featureOr(F, "work_data_tests") /
                                  std::max(Work, 1.0));
  double EmptyLanes = std::ceil(Group / P.Warp) * P.Warp / Group;
  double Lines = featureOr(F, "traffic_thread", featureOr(F, "bytes_global"));
  S.serial = ((featureOr(F, "work_float") + FloatExtra + Others) * P.StepNs +
              Lines / CacheLine * P.LineNs) *
             1e-9;
  S.compute = (floatSeconds(P, F, FloatExtra) + Others * Instruction) *
              Divergence * EmptyLanes;
  double Traffic = featureOr(F, "traffic_warp", featureOr(F, "bytes_global"));
  double Adjoining = std::min(Traffic, featureOr(F, "bytes_coalesced"));
  S.cache = Traffic / (P.CacheGbs * 1e9);
  if (P.CoalescedGbs)
    S.cache -= Adjoining * 1e-9 * (1 / P.CacheGbs - 1 / P.CoalescedGbs);
  S.scattered = featureOr(F, "traffic_scattered") * Sector;
  S.item = featureOr(F, "reductions") * ReductionSteps * Instruction;
}

pydevmap_side sideOf(const Processor &P, const FeatureMap &F, double Group,
                     double Launches) {
  pydevmap_side S = {};
  if (!Group)
    Group = P.Warp > 1 ? UsualGroup : 1;
  if (P.Warp > 1)
    costOnWarps(P, F, Group, S);
  else
    costOnCores(P, F, S);
  S.touched = featureOr(F, "bytes_global") + featureOr(F, "traffic_image");
  for (double *OfItem :
       {&S.serial, &S.compute, &S.cache, &S.scattered, &S.touched})
    *OfItem /= workOfItem(F);

  double Buffers = featureOr(F, "arrays_read") + featureOr(F, "arrays_written");
  if (!isRegion(F))
    Buffers = featureOr(F, "buffers");
  // Gathering a reduction takes about as long as starting the threads, and its
  // result is copied back after every launch.
  double Reduces = featureOr(F, "reductions") > 0;
  S.launch = (P.LaunchUs * (1 + Reduces) +
              P.BufferUs * (Buffers / Launches + Reduces)) *
             1e-6;
  S.copy = P.CopyGbs ? 1e-9 / P.CopyGbs : 0;
  S.memory = 1e-9 / P.MemoryGbs;
  S.cache_bytes = P.CacheMib * (1 << 20);
  S.units = P.Units;
  S.full = P.Units * Group;
  if (featureOr(F, "resident")) {
    S.launch -= P.BufferUs * Buffers / Launches * 1e-6;
    S.copy = 0;
  }
  // One team's threads have one unit, and too few warps to hide any latency.
  if (featureOr(F, "one_team") && P.Warp > 1) {
    S.compute = std::max(S.compute * P.Units, S.serial / Group);
    S.item *= P.Units;
    S.cache *= P.Units;
    S.units = 1;
    S.full = Group;
  }
  if (!featureOr(F, "host_parallel", 1)) {
    S.compute = S.serial;
    S.launch *= P.Warp > 1 || P.CopyGbs;
  }
  if (featureOr(F, "work_double") && !P.DoubleGflops)
    S.launch = Never;
  return S;
}

} // namespace

pydevmap_rates Profile::rates(const FeatureMap &Features, double GroupSize,
                              double Launches) const {
  return {sideOf(Host, Features, GroupSize, Launches),
          sideOf(Device, Features, GroupSize, Launches)};
}

bool Profile::readsFeature(StringRef Name) {
  constexpr StringLiteral Others[] = {
      "work",          "work_float",        "work_double",
      "work_growth",   "bytes_global",      "buffers",
      "arrays_read",   "arrays_written",    "loops_on_data",
      "reductions",    "traffic_thread",    "traffic_warp",
      "traffic_image", "extent_axes",       "extent_rank",
      "extent_bytes",  "traffic_scattered", "bytes_coalesced"};
  return is_contained(Others, Name) ||
         any_of(Surcharges, [&](auto &S) { return Name == S.Feature; });
}

NearestProfile profileFor(StringRef Architecture) {
  StringRef Name = Architecture.split(':').first;
  unsigned Number = 0;
  if ((Name.consume_front("sm_") || Name.consume_front("compute_")) &&
      !Name.consumeInteger(10, Number)) {
    // Each serves from its number up to that of the one before it.
    constexpr struct {
      unsigned From, Own;
      StringLiteral Name;
    } Ranges[] = {{110, 120, "nvidia-rtx5060"}, {103, 0, "nvidia-b200"},
                  {101, 0, "nvidia-rtx5060"},   {100, 100, "nvidia-b200"},
                  {90, 90, "nvidia-h100"},      {89, 89, "nvidia-rtx4090"},
                  {86, 0, "nvidia-rtx5060"},    {80, 80, "nvidia-a100"},
                  {72, 75, "nvidia-t4"},        {70, 70, "nvidia-v100"},
                  {61, 61, "nvidia-p40"},       {60, 0, "nvidia-v100"}};
    for (const auto &Range : Ranges)
      if (Number >= Range.From)
        return {Range.Name, Number == Range.Own};
    return {};
  }
  if (!Name.consume_front("gfx"))
    return {};
  if (Name.size() >= 4 && Name.front() == '1')
    return {"amd-rx5500xt", Name == "1012"};
  return StringSwitch<NearestProfile>(Name)
      .Case("906", {"amd-mi50", true})
      .Case("908", {"amd-mi100", true})
      .Case("90a", {"amd-mi250x", true})
      .Case("942", {"amd-mi300x", true})
      .StartsWith("94", {"amd-mi300x"})
      .StartsWith("95", {"amd-mi300x"})
      .StartsWith("9-4", {"amd-mi300x"})
      .Default({"amd-mi50"});
}

} // namespace pydevmap
