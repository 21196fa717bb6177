//===- Dma.h - The cluster's DMA engine, mchan version 7 ------------------===//
//
// A command passes three stages, one a cycle: from its core's queue to its
// direction's, from there into bursts, and word by word through that
// direction's two TCDM ports. As in GVSoC, L2 answers at once, and outgoing
// data lose a cycle every 256 bytes.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_SIMULATOR_DMA_H
#define PYDEVMAP_SIMULATOR_DMA_H

#include "simulator/EventUnit.h"

#include <deque>
#include <functional>
#include <optional>

namespace pydevmap::cluster {

class Dma {
public:
  /// At most one word of TCDM, and its place in L2.
  struct Piece {
    uint32_t Near, Far, Size;
    bool ToTcdm;
  };
  /// Moves a piece, and returns the wait for its bank.
  using Mover = std::function<Cycle(const Piece &)>;
  struct Answer {
    unsigned Core;
    uint32_t Value;
  };

  /// The stalled accesses that have ended. The simulator empties it.
  std::vector<Answer> Released;

  Dma(Region Tcdm, EventUnit &Events) : Tcdm(Tcdm), Events(Events) {}

  /// None where the core must stall.
  std::optional<uint32_t> allocateCounter(unsigned Core);
  void freeCounters(uint32_t Mask);
  uint32_t status() const;
  /// False where the core must stall. Throws Error on a bad command.
  bool pushWord(unsigned Core, uint32_t Word, Cycle Now);

  bool isBusy() const { return Unfinished != 0; }
  bool awaitsCounter(unsigned Core) const;
  /// Acts out a cycle, after the cores have. True if data moved.
  bool tick(Cycle Now, const Mover &Move);

private:
  static constexpr unsigned NumCounters = 16;

  /// A command or, cut from it, a burst.
  struct Transfer {
    uint32_t Flags, Near, Far, Bytes;
    /// A plain transfer is one long row.
    uint32_t Row, Stride, Column;
    unsigned Core, Counter;
    Cycle WrittenAt;
  };
  struct Channel {
    std::vector<uint32_t> Words;
    std::deque<Transfer> Commands;
    std::optional<uint32_t> StalledWord;
    unsigned Counter = 0;
  };
  struct Direction {
    std::deque<Transfer> Commands, Bursts;
    std::array<Cycle, 2> PortFreeAt{};
  };

  void check(const Transfer &Command) const;
  bool drivePorts(Direction &Way, Cycle Now, const Mover &Move);
  void cutBurst(Direction &Way);
  bool acceptCommand(Direction &Way, Cycle Now);
  void account(const Transfer &Part, uint32_t Bytes);

  const Region Tcdm;
  EventUnit &Events;
  std::array<Channel, MaxCores> Channels;
  Direction In, Out;
  unsigned NextChannel = 0, Unqueued = 0;

  std::array<uint32_t, NumCounters> BytesLeft{};
  uint64_t Unfinished = 0;
  uint32_t Allocated = 0;
  std::vector<unsigned> CounterWaiters;
};

} // namespace pydevmap::cluster

#endif
