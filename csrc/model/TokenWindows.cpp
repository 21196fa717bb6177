//===- TokenWindows.cpp - Convolution and max pooling over token streams --===//

#include "model/TokenWindows.h"

#include "llvm/ADT/DenseSet.h"

#include <cmath>
#include <cstring>

using namespace llvm;

// Only sums and comparisons, in one order: every clone gives the same bits.
#if defined(__x86_64__) && defined(__GLIBC__)
#define WIDEST_VECTORS                                                         \
  __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDEST_VECTORS
#endif

namespace pydevmap {
namespace {

constexpr size_t Lanes = 16;
using Floats = float __attribute__((vector_size(Lanes * sizeof(float))));
using Integers = int32_t __attribute__((vector_size(Lanes * sizeof(int32_t))));

WIDEST_VECTORS void poolLanes(const uint32_t *Rows, size_t NumWindows,
                              size_t Width, const float *Table, size_t Filters,
                              float *Maxima, uint32_t *Winners) {
  Floats Best = Floats{} - INFINITY;
  Integers Winner{};
  for (size_t Window = 0; Window < NumWindows; ++Window) {
    Floats Sum{}, Tap;
    for (size_t I = 0; I < Width; ++I) {
      std::memcpy(&Tap, Table + *Rows++ * Filters, sizeof Tap);
      Sum += Tap;
    }
    Integers Wins = Sum > Best;
    Best = Wins ? Sum : Best;
    Winner = Wins ? Integers{} + int32_t(Window) : Winner;
  }
  std::memcpy(Maxima, &Best, sizeof Best);
  std::memcpy(Winners, &Winner, sizeof Winner);
}

} // namespace

TokenWindows::TokenWindows(ArrayRef<uint32_t> Tokens, size_t Width,
                           size_t Length)
    : Width(Width) {
  // One window of padding alone stands for all the rest.
  std::vector<uint32_t> Stream = Tokens.take_front(Length).vec();
  Stream.resize(std::min(Length, Stream.size() + Width), Padding);
  DenseSet<ArrayRef<uint32_t>> Seen(Stream.size());
  for (size_t Start = 0; Start + Width <= Stream.size(); ++Start)
    if (Seen.insert(ArrayRef(Stream).slice(Start, Width)).second)
      for (size_t Tap = 0; Tap < Width; ++Tap)
        Rows.push_back(Stream[Start + Tap] * Width + Tap);
}

void TokenWindows::pool(const float *Table, size_t Filters, float *Maxima,
                        uint32_t *Winners) const {
  size_t F = 0;
  for (; F + Lanes <= Filters; F += Lanes)
    poolLanes(Rows.data(), size(), Width, Table + F, Filters, Maxima + F,
              Winners + F);
  for (; F < Filters; ++F) {
    Maxima[F] = -INFINITY;
    Winners[F] = 0;
    for (size_t Window = 0; Window < size(); ++Window) {
      float Sum = 0;
      for (size_t Tap = 0; Tap < Width; ++Tap)
        Sum += Table[Rows[Window * Width + Tap] * Filters + F];
      if (Sum > Maxima[F]) {
        Maxima[F] = Sum;
        Winners[F] = Window;
      }
    }
  }
}

void TokenWindows::addGradient(const float *MaximaGradient,
                               const uint32_t *Winners, size_t Filters,
                               float *TableGradient) const {
  for (size_t F = 0; F < Filters; ++F)
    for (size_t Tap = 0; Tap < Width; ++Tap)
      TableGradient[Rows[Winners[F] * Width + Tap] * Filters + F] +=
          MaximaGradient[F];
}

} // namespace pydevmap
