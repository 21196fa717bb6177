//===- MemoryFeatures.cpp - Accesses by address space and by pattern ------===//

#include "ir/Operation.h"
#include "ir/features/Features.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

#include <cmath>
#include <unordered_map>

using namespace llvm;

namespace pydevmap {
namespace {

constexpr double CacheLine = 64;
/// A constant loop up to this long may have been unrolled away by a compiler.
constexpr int64_t MaxUnrolledTrips = 32;
constexpr size_t MaxUnrolledAddresses = 256;

enum Pattern { Uniform, Coalesced, Near, Strided, Irregular };
constexpr const char *PatternNames[] = {"uniform", "coalesced", "near",
                                        "strided", "irregular"};

double magnitude(int64_t Stride) { return std::abs(double(Stride)); }

bool mayBeUnrolled(const LoopSample &L) {
  return L.Trips == 1 || (L.Bound.isConstant() && L.Trips <= MaxUnrolledTrips);
}

/// How the addresses of neighbouring work-items lie.
Pattern patternOf(const Access &A) {
  double Stride = magnitude(A.ItemStride);
  if (!Stride)
    return Uniform;
  if (Stride <= A.Bytes)
    return Coalesced;
  if (Stride <= CacheLine)
    return Near;
  return A.Of.OnData ? Irregular : Strided;
}

/// Counts each address once, as an optimiser that keeps values in registers
/// would, whether or not one has already been at work.
class DistinctTraffic {
public:
  explicit DistinctTraffic(const Analyses &Kernel) : Kernel(Kernel) {}

  /// The bytes that A moves and that no earlier access did.
  double add(const Access &A) {
    SmallVector<uint64_t> Addresses = {
        uint64_t(Kernel.Nominal.value(A.Pointer))};
    double Runs = Kernel.runs(A.Of.Varies);
    for (auto [L, Stride] : A.LoopStrides) {
      const LoopSample &Counted = Kernel.Nominal.loop(L);
      if (!mayBeUnrolled(Counted) ||
          Addresses.size() * Counted.Trips > MaxUnrolledAddresses)
        continue;
      Runs /= Counted.Trips;
      for (uint64_t Address : std::exchange(Addresses, {}))
        for (int64_t N = 0; N < Counted.Trips; ++N)
          Addresses.push_back(Address +
                              uint64_t(Stride) * (N - Counted.Iteration));
    }

    double Moved = 0, Bytes = Runs * A.Bytes;
    for (uint64_t Address : Addresses) {
      Counted &Seen = ByAddress[Address];
      Moved += std::max(Bytes - (A.Writes ? Seen.Written : Seen.Known), 0.0);
      Seen.Known = std::max(Seen.Known, Bytes);
      if (A.Writes)
        Seen.Written = std::max(Seen.Written, Bytes);
    }
    return Moved;
  }

private:
  struct Counted {
    double Known = 0, Written = 0;
  };
  const Analyses &Kernel;
  std::unordered_map<uint64_t, Counted> ByAddress;
};

/// The bytes between the lowest and highest address, summed over the objects.
double spannedBytes(const Analyses &Kernel) {
  MapVector<const Value *, std::pair<double, double>> Spans;
  for (const Access &A : Kernel.Accesses) {
    // Reading a captured pointer is no work on data.
    if (A.Where == Space::Private || !A.Of.Object ||
        A.At->getType()->isPointerTy())
      continue;
    double Low = difference(Kernel.Nominal.value(A.Pointer),
                            Kernel.Nominal.value(A.Of.Object));
    double High = Low + A.Bytes;
    for (auto [L, Stride] : A.LoopStrides) {
      const LoopSample &Counted = Kernel.Nominal.loop(L);
      double Back = -double(Stride) * Counted.Iteration;
      double Ahead = double(Stride) * (Counted.Trips - 1 - Counted.Iteration);
      Low += std::min(Back, Ahead);
      High += std::max(Back, Ahead);
    }

    double Size = 0;
    if (auto *Variable = dyn_cast<GlobalVariable>(A.Of.Object))
      if (Variable->getValueType()->isSized())
        Size = Variable->getParent()->getDataLayout().getTypeAllocSize(
            Variable->getValueType());
    if (A.Of.OnData) {
      Low = 0;
      High = Size ? Size : Kernel.runs(A.Of.Varies) * A.Bytes;
    } else if (Size) {
      Low = std::clamp(Low, 0.0, Size);
      High = std::clamp(High, 0.0, Size);
    }
    auto &Span = Spans.insert({A.Of.Object, {Low, High}}).first->second;
    Span = {std::min(Span.first, Low), std::max(Span.second, High)};
  }
  double Bytes = 0;
  for (auto &[Object, Span] : Spans)
    Bytes += Span.second - Span.first;
  return Bytes;
}

/// The steps between the addresses of neighbouring work-items and iterations.
/// Where array extents are compiled in, they show the grid's size and shape.
void addStrides(const Analyses &Kernel, ArrayRef<Sample> Neighbours,
                FeatureValues &Features) {
  double WidestInRow = 0, Widest = 0, WidestInLoop = 0, Rank = 0;
  for (const Access &A : Kernel.Accesses) {
    if (A.Where != Space::Global || A.Of.OnData)
      continue;
    WidestInRow = std::max(WidestInRow, magnitude(A.ItemStride));
    double Indices = A.ItemStride != 0;
    for (const Sample &Moved : Neighbours) {
      int64_t Stride =
          difference(Moved.value(A.Pointer), Kernel.Nominal.value(A.Pointer));
      Widest = std::max(Widest, magnitude(Stride));
      Indices += Stride != 0;
    }
    for (auto [L, Stride] : A.LoopStrides)
      if (Stride && !mayBeUnrolled(Kernel.Nominal.loop(L))) {
        WidestInLoop = std::max(WidestInLoop, magnitude(Stride));
        ++Indices;
      }
    Rank = std::max(Rank, Indices);
  }
  Features[Feature::ItemStride] = WidestInRow;
  Features[Feature::ItemStrideMax] = std::max(WidestInRow, Widest);
  Features[Feature::LoopStrideMax] = WidestInLoop;
  Features[Feature::ArrayRank] = Rank;
}

} // namespace

void addMemoryFeatures(const Analyses &Kernel, FeatureValues &Features) {
  double Counts[std::size(SpaceNames)][2] = {};
  double BySpace[std::size(SpaceNames)] = {};
  double ByPattern[std::size(PatternNames)] = {};
  double CoalescedCount = 0, Written = 0, Widest = 0;
  SmallPtrSet<const Value *, 8> Read, Changed;
  DistinctTraffic Traffic(Kernel);
  std::vector<double> Moved;
  for (const Access &A : Kernel.Accesses) {
    double Bytes = Kernel.isOnHeaviestPath(A.At->getParent())
                       ? Traffic.add(A) / Kernel.iterations()
                       : 0;
    Moved.push_back(Bytes);
    ++Counts[unsigned(A.Where)][A.Writes];
    BySpace[unsigned(A.Where)] += Bytes;
    if (A.Where != Space::Global)
      continue;
    CoalescedCount += patternOf(A) == Coalesced;
    ByPattern[patternOf(A)] += Bytes;
    if (isa<LoadInst, StoreInst>(A.At))
      Widest = std::max<double>(Widest, A.Bytes / laneCount(*A.At));
    Written += A.Writes ? Bytes : 0;
    (A.Writes ? Changed : Read).insert(A.Of.Object);
  }

  for (auto [Where, Name] : enumerate(SpaceNames)) {
    Features.member(Feature::LoadsSpace, Name) = Counts[Where][false];
    Features.member(Feature::StoresSpace, Name) = Counts[Where][true];
    Features.member(Feature::BytesSpace, Name) = BySpace[Where];
  }
  for (auto [Which, Name] : enumerate(PatternNames))
    Features.member(Feature::BytesPattern, Name) = ByPattern[Which];
  Features[Feature::BytesWritten] = Written;
  Features[Feature::ElementBytes] = Widest;
  Features[Feature::ArraysRead] = Read.size();
  Features[Feature::ArraysWritten] = Changed.size();
  Features[Feature::Mem] = Features.member(Feature::LoadsSpace, "global") +
                           Features.member(Feature::StoresSpace, "global");
  Features[Feature::Localmem] = Features.member(Feature::LoadsSpace, "local") +
                                Features.member(Feature::StoresSpace, "local");
  Features[Feature::Coalesced] = CoalescedCount;
  SmallVector<Sample, 2> Neighbours;
  if (Kernel.RunsAs == Execution::Team) {
    Features[Feature::Transfer] = spannedBytes(Kernel);
  } else {
    for (unsigned Axis = 1; Axis < Features[Feature::Dimensions]; ++Axis)
      Neighbours.push_back(Kernel.neighbour(Axis));
    addStrides(Kernel, Neighbours, Features);
  }
  addTrafficFeatures(Kernel, Moved, Neighbours, Features);
}

} // namespace pydevmap
