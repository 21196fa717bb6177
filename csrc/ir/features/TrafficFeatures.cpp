//===- TrafficFeatures.cpp - Cache traffic, and the extent of the data ----===//

#include "ir/Operation.h"
#include "ir/features/Features.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/Instructions.h"

#include <cmath>

using namespace llvm;

namespace pydevmap {
namespace {

constexpr double CacheLine = 64, Sector = 32, Warp = 32;
/// An image's format is set at run time. Four floats is the widest.
constexpr double Pixel = 16;

double distance(const Sample &From, const Sample &To, const Value *Pointer) {
  return std::abs(double(difference(To.value(Pointer), From.value(Pointer))));
}

/// Whether the code makes two axes of one index, as in `row = id / width`.
bool splitsAnIndex(const Analyses &Kernel) {
  for (const BasicBlock *Block : Kernel.Nest.Order)
    for (const Instruction &I : *Block) {
      if (I.getOpcode() != Instruction::SDiv &&
          I.getOpcode() != Instruction::UDiv)
        continue;
      Dependence Index = Kernel.Nest.dependence(I.getOperand(0));
      Dependence Width = Kernel.Nest.dependence(I.getOperand(1));
      if (Index.OnItem && !Index.OnData && Width.OnParameter && !Width.OnItem)
        return true;
    }
  return false;
}

/// The bytes that one element of the problem takes in each array and direction.
class Extent {
public:
  void add(const Value *Object, bool Writes, double Rank, double Bytes) {
    auto &Widest = Arrays[{Object, Writes}];
    Widest = std::max(Widest, {Rank, Bytes});
    MostRank = std::max(MostRank, Rank);
  }
  double rank() const { return MostRank; }
  /// Arrays of a lower rank are small beside the others.
  double bytes() const {
    double Sum = 0;
    for (const auto &Array : Arrays)
      Sum += Array.second.first == MostRank ? Array.second.second : 0;
    return Sum;
  }

private:
  MapVector<std::pair<const Value *, unsigned>, std::pair<double, double>>
      Arrays;
  double MostRank = 0;
};

/// The bytes from one item's address to the next one's. The nominal iteration
/// of a collapsed loop may end a row, so the one before it is tried too.
double itemStride(const Analyses &Kernel, const Access &A,
                  const std::optional<Sample> &Before) {
  double Stride = std::abs(double(A.ItemStride));
  return Before ? std::min(Stride, distance(*Before, Kernel.Nominal, A.Pointer))
                : Stride;
}

} // namespace

void addTrafficFeatures(const Analyses &Kernel, ArrayRef<double> Moved,
                        ArrayRef<Sample> Neighbours, FeatureValues &Features) {
  std::optional<Sample> Before;
  if (!Kernel.Nest.Worksharing.empty())
    Before.emplace(
        Kernel.Nest,
        SamplePoint{Kernel.Parameter, {}, [&](const Loop &L, int64_t) {
                      int64_t At = Kernel.Nominal.loop(&L).Iteration;
                      return At - (At && Kernel.Nest.isWorksharing(&L));
                    }});

  double Ids =
      Kernel.RunsAs == Execution::Grid ? Features[Feature::Dimensions] : 1;
  const bool IsSplit = Ids == 1 && splitsAnIndex(Kernel);
  Ids += IsSplit;
  double Thread = 0, InStep = 0, Scattered = 0, Images = 0;
  bool FollowsItem = false;
  Extent Data;
  for (size_t N = 0; N < Kernel.Accesses.size(); ++N) {
    const Access &A = Kernel.Accesses[N];
    if (A.Where != Space::Global && A.Where != Space::Constant)
      continue;
    double Bytes = A.Bytes, Runs = Moved[N] / Bytes;
    double Across = itemStride(Kernel, A, Before), Along = Across;
    double Widest = Across, Axes = A.Of.OnItem * (1 + IsSplit);
    for (const Sample &Next : Neighbours) {
      double Stride = distance(Kernel.Nominal, Next, A.Pointer);
      Widest = std::max(Widest, Stride);
      Axes += Stride && Across;
    }
    for (auto [L, Stride] : reverse(A.LoopStrides))
      if (Stride && !Kernel.Nest.isWorksharing(L)) {
        Along = std::abs(double(Stride));
        Widest = std::max(Widest, Along);
        Axes = std::max<double>(Axes, Kernel.Nominal.loop(L).Bound.OnParameter);
      }
    Thread += Runs * std::max(Bytes, std::min(Along, CacheLine));
    InStep += Runs * (Across ? std::max(Bytes, std::min(Across, Sector))
                             : std::max(Bytes, Sector) / Warp);
    Scattered += A.Of.OnData && Along > CacheLine ? Runs : 0;
    FollowsItem |= A.Of.OnItem;

    // A stride of a nominal side, or of its square, shows a matrix or a cube.
    double Sides = std::log(std::max(Widest / Bytes, 1.0)) /
                   std::log(double(Kernel.Parameter));
    if (Axes && !A.Of.OnData)
      Axes = std::max(Axes, std::min(1 + std::floor(Sides + 0.25), 3.0) *
                                A.Of.OnParameter);
    // A record of constant size belongs to its item.
    bool IsRecord = !A.Of.OnData && (!A.Of.OnParameter || Sides < 0.75);
    Data.add(A.Of.Object, A.Writes, Axes,
             IsRecord ? std::max(Bytes, std::min(Across,
                                                 std::max(Moved[N], CacheLine)))
                      : Bytes);
  }

  for (const BasicBlock *Block : Kernel.Nest.Order)
    for (const Instruction &I : *Block)
      // A query of an image's size has one argument, beside the callee.
      if (I.getNumOperands() > 2 && classify(I) == Operation::Image) {
        Images += Kernel.runs(I) * Pixel / Kernel.iterations();
        Data.add(I.getOperand(0), I.getType()->isVoidTy(), Ids, Pixel);
        FollowsItem = true;
      }
  // Items that share every address may still each have work, if they add it up.
  FollowsItem |= Features.member(Feature::OpClass, "atomic") ||
                 !Kernel.Nest.Worksharing.empty();

  Features[Feature::TrafficThread] = Thread + Images;
  Features[Feature::TrafficWarp] = InStep + Images;
  Features[Feature::TrafficScattered] = Scattered;
  Features[Feature::TrafficImage] = Images;
  Features[Feature::ExtentAxes] = FollowsItem ? Ids : 0;
  Features[Feature::ExtentRank] = Data.rank();
  Features[Feature::ExtentBytes] = Data.bytes();
}

} // namespace pydevmap
