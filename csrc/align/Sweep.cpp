//===- Sweep.cpp - Bit-parallel Needleman-Wunsch --------------------------===//
//
// The sweeps are written once, over the compiler's generic vectors, and inlined
// into one function for each instruction set. Vectors are passed by reference
// because their calling convention depends on the instruction set.
//
//===----------------------------------------------------------------------===//

#include "align/Sweep.h"

#include <cstring>
#include <utility>

using namespace pydevmap::align;

#define INLINE __attribute__((always_inline)) inline

namespace {

using Vector128 = uint64_t __attribute__((vector_size(16)));
using Vector256 = uint64_t __attribute__((vector_size(32)));
using Vector512 = uint64_t __attribute__((vector_size(64)));

template <class Vector> struct Sweeper {
  static constexpr size_t Lanes = sizeof(Vector) / sizeof(uint64_t);
  using EachLane = std::make_index_sequence<Lanes>;

  /// Rises down a column: one word of each lane.
  struct Down {
    Vector AtMost0, AtMost1, AtMost2;
  };
  /// The rise along the row above a word: 0 or 1 in each lane.
  struct Across {
    Vector AtLeast1, AtLeast2, AtLeast3;
  };

  static INLINE void load(Vector &To, const uint64_t *From, size_t Index) {
    std::memcpy(&To, From + Index * Lanes, sizeof To);
  }
  static INLINE void store(const Vector &From, uint64_t *To, size_t Index) {
    std::memcpy(To + Index * Lanes, &From, sizeof From);
  }
  static INLINE void load(Down &To, const uint64_t *Column, size_t Word) {
    load(To.AtMost0, Column, 3 * Word);
    load(To.AtMost1, Column, 3 * Word + 1);
    load(To.AtMost2, Column, 3 * Word + 2);
  }
  static INLINE void store(const Down &From, uint64_t *Column, size_t Word) {
    store(From.AtMost0, Column, 3 * Word);
    store(From.AtMost1, Column, 3 * Word + 1);
    store(From.AtMost2, Column, 3 * Word + 2);
  }

  /// Moves a word one column on. With x the rise to a cell's left, y the rise
  /// above it and w its weight, the new rises are max(w, x, y) - y down and
  /// max(w, x, y) - x across. A y of 2 or 3 runs down through the cells whose x
  /// is 0, as a carry runs through an addition.
  static INLINE void advance(Down &X, Across &Y, const Vector &Match) {
    Vector Starts3 = X.AtMost0 & Match;
    Vector Y3 = (X.AtMost0 + Starts3 + Y.AtLeast3) ^ X.AtMost0 ^ Starts3;

    Vector Starts2 = X.AtMost1 & (Match | Y3);
    Vector Passes2 = X.AtMost0 | Starts2;
    Vector Y2 = (Passes2 + Starts2 + Y.AtLeast2) ^ Passes2 ^ Starts2;

    Vector Starts1 = X.AtMost0 | (X.AtMost1 & Y2) | (X.AtMost2 & (Match | Y3));
    Vector Y1 = (Starts1 + Starts1) | Y.AtLeast1;

    Y = {Y1 >> WordBits, Y2 >> WordBits, Y3 >> WordBits};
    X = {Y3 | (~Match & ((X.AtMost1 & Y1) | (X.AtMost2 & Y2))),
         Y2 | (~Match & (X.AtMost1 | (X.AtMost2 & Y1))),
         Y1 | (~Match & X.AtMost2)};
  }

  static INLINE void readLane(const uint64_t *Column, size_t Words, size_t Lane,
                              Rises *Out) {
    for (size_t Word = 0; Word < Words; ++Word) {
      const uint64_t *Masks = Column + 3 * Word * Lanes + Lane;
      Out[Lane * Words + Word] = {Masks[0], Masks[Lanes], Masks[2 * Lanes]};
    }
  }

  /// Moves the column over sizeof...(Step) symbols in one pass, which saves
  /// loads and stores and gives the processor independent carry chains.
  template <size_t... Step>
  static INLINE void passApart(const Strip &Patterns, size_t Words,
                               const Symbol *Text, uint64_t *Column,
                               std::index_sequence<Step...>) {
    const uint64_t *Rows[] = {Patterns.matches(Text[Step])...};
    Across Y[sizeof...(Step)] = {};
    for (size_t Word = 0; Word < Words; ++Word) {
      Down X;
      Vector Match;
      load(X, Column, Word);
      ((load(Match, Rows[Step], Word), advance(X, Y[Step], Match)), ...);
      store(X, Column, Word);
    }
  }

  static INLINE void apart(const Strip &Patterns, size_t Words, Sequence Text,
                           uint64_t *Column, Rises *Out) {
    constexpr size_t Steps = 2;
    std::fill_n(Column, 3 * Words * Lanes, ~uint64_t(0));
    const Symbol *Next = Text.begin();
    for (; size_t(Text.end() - Next) >= Steps; Next += Steps)
      passApart(Patterns, Words, Next, Column,
                std::make_index_sequence<Steps>());
    for (; Next != Text.end(); ++Next)
      passApart(Patterns, Words, Next, Column, std::index_sequence<0>());
    for (size_t Lane = 0; Lane < Lanes; ++Lane)
      readLane(Column, Words, Lane, Out);
  }

  template <size_t... Lane>
  static INLINE void shiftIn(Vector &V, uint64_t First,
                             std::index_sequence<0, Lane...>) {
    V = __builtin_shufflevector(V, Vector{First}, Lanes, (Lane - 1)...);
  }

  /// Takes each lane of \p Match from that lane's own row of masks.
  template <size_t... Lane>
  static INLINE void gather(Vector &Match, const uint64_t *const *Rows,
                            size_t Word, std::index_sequence<Lane...>) {
    const Vector Index = {Lane...};
    Vector Row;
    Match = Vector{};
    ((load(Row, Rows[Lane], Word), Match |= Row & Vector(Index == Lane)), ...);
  }

  template <size_t... Lane>
  static INLINE void shiftIn(const uint64_t **Rows, const uint64_t *First,
                             std::index_sequence<0, Lane...>) {
    ((Rows[Lanes - Lane] = Rows[Lanes - Lane - 1]), ...);
    Rows[0] = First;
  }

  /// Lane L runs L symbols behind lane 0, so the rise that it needs from the
  /// lane above is a step old. What a lane computes before its first symbol
  /// and after its last is discarded.
  static INLINE void stacked(const Strip &Pieces, Sequence Text, uint8_t *Edge,
                             uint64_t *Column, Rises *Out) {
    const size_t Words = Pieces.words(), Last = Text.size() - 1;
    const uint64_t *Rows[Lanes];
    std::fill_n(Rows, Lanes, Pieces.matches(Text[0]));
    Across Y = {};
    for (size_t Step = 0; Step < Last + Lanes; ++Step) {
      if (Step < Lanes)
        for (size_t Mask = 0; Mask < 3 * Words; ++Mask)
          Column[Mask * Lanes + Step] = ~uint64_t(0);

      const size_t Position = std::min(Step, Last);
      shiftIn(Rows, Pieces.matches(Text[Position]), EachLane());
      shiftIn(Y.AtLeast1, Edge[Position] >= 1, EachLane());
      shiftIn(Y.AtLeast2, Edge[Position] >= 2, EachLane());
      shiftIn(Y.AtLeast3, Edge[Position] >= 3, EachLane());
      for (size_t Word = 0; Word < Words; ++Word) {
        Down X;
        Vector Match;
        load(X, Column, Word);
        gather(Match, Rows, Word, EachLane());
        advance(X, Y, Match);
        store(X, Column, Word);
      }

      if (Step >= Lanes - 1)
        Edge[Step - (Lanes - 1)] =
            (Y.AtLeast1 + Y.AtLeast2 + Y.AtLeast3)[Lanes - 1];
      if (Step >= Last)
        readLane(Column, Words, Step - Last, Out);
    }
  }
};

#define DEFINE_SWEEPS(NAME, VECTOR, ATTRIBUTE)                                 \
  ATTRIBUTE void NAME##Apart(const Strip &Patterns, size_t Words,              \
                             Sequence Text, uint64_t *Scratch, Rises *Out) {   \
    Sweeper<VECTOR>::apart(Patterns, Words, Text, Scratch, Out);               \
  }                                                                            \
  ATTRIBUTE void NAME##Stacked(const Strip &Pieces, Sequence Text,             \
                               uint8_t *Edge, uint64_t *Scratch, Rises *Out) { \
    Sweeper<VECTOR>::stacked(Pieces, Text, Edge, Scratch, Out);                \
  }                                                                            \
  constexpr InstructionSet NAME##Sweeps = {#NAME, Sweeper<VECTOR>::Lanes,      \
                                           NAME##Apart, NAME##Stacked};

DEFINE_SWEEPS(portable, Vector128, )
#ifdef __x86_64__
DEFINE_SWEEPS(avx2, Vector256, __attribute__((target("avx2"))))
DEFINE_SWEEPS(avx512, Vector512, __attribute__((target("avx512f"))))
#endif

} // namespace

const std::vector<InstructionSet> &pydevmap::align::instructionSets() {
  static const std::vector<InstructionSet> Supported = [] {
    std::vector<InstructionSet> Sets;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
      Sets.push_back(avx512Sweeps);
    if (__builtin_cpu_supports("avx2"))
      Sets.push_back(avx2Sweeps);
#endif
    Sets.push_back(portableSweeps);
    return Sets;
  }();
  return Supported;
}
