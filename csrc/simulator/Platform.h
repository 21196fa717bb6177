//===- Platform.h - The size and memory map of the PULP cluster -----------===//

#ifndef PYDEVMAP_SIMULATOR_PLATFORM_H
#define PYDEVMAP_SIMULATOR_PLATFORM_H

#include <cstdint>

namespace pydevmap::cluster {

using Cycle = uint64_t;
constexpr Cycle Never = ~Cycle(0);

constexpr unsigned MaxCores = 16, MaxTcdmBanks = 64;

/// The fabric controller, a core outside the cluster that starts it.
constexpr unsigned Controller = MaxCores;

struct Region {
  uint32_t Base, Size;

  constexpr bool contains(uint32_t Address) const {
    return Address - Base < Size;
  }
  constexpr bool contains(uint32_t Address, uint32_t Bytes) const {
    return contains(Address) && Bytes <= Size - (Address - Base);
  }
};

constexpr uint32_t TcdmBase = 0x10000000, MaxTcdmSize = 1 << 20;
/// A load through this view of TCDM also sets what it read to all ones.
constexpr Region TestAndSet{TcdmBase + MaxTcdmSize, MaxTcdmSize};
constexpr Region L2{0x1C000000, 512 << 10};

constexpr Region ClusterControl{0x10200000, 0x400};
constexpr Region TimerRegisters{0x10200400, 0x400};
constexpr Region CacheControl{0x10201400, 0x400};
constexpr Region EventRegisters{0x10204000, 0x400};
constexpr uint32_t DmaCommand = 0x10204400, DmaStatus = DmaCommand + 4;
constexpr Region Console{0x1A10F000, 0x1000};
constexpr uint32_t ExitRegister = 0x1A1040A0;

/// The defaults are those of GVSoC's pulp-open.
struct Shape {
  unsigned Cores = 8, Fpus = 4;
  /// A power of two.
  unsigned Banks = 16;
  Region Tcdm{TcdmBase, 64 << 10};
};

} // namespace pydevmap::cluster

#endif
