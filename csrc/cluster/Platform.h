//===- Platform.h - The size and memory map of the PULP cluster -----------===//

#ifndef PYDEVMAP_CLUSTER_PLATFORM_H
#define PYDEVMAP_CLUSTER_PLATFORM_H

#include <cstdint>

namespace pydevmap::cluster {

using Cycle = uint64_t;
constexpr Cycle Never = ~Cycle(0);

constexpr unsigned NumCores = 8;
constexpr unsigned NumFpus = 4;
constexpr unsigned NumTcdmBanks = 16;

/// The fabric controller, a core outside the cluster that starts it.
constexpr unsigned Controller = NumCores;

struct Region {
  uint32_t Base, Size;

  constexpr bool contains(uint32_t Address) const {
    return Address - Base < Size;
  }
  constexpr bool contains(uint32_t Address, uint32_t Bytes) const {
    return contains(Address) && Bytes <= Size - (Address - Base);
  }
};

constexpr Region Tcdm{0x10000000, 64 << 10};
/// A load through this view of TCDM also sets what it read to all ones.
constexpr Region TestAndSet{0x10100000, Tcdm.Size};
constexpr Region L2{0x1C000000, 512 << 10};

constexpr Region ClusterControl{0x10200000, 0x400};
constexpr Region TimerRegisters{0x10200400, 0x400};
constexpr Region CacheControl{0x10201400, 0x400};
constexpr Region EventRegisters{0x10204000, 0x400};
constexpr Region Console{0x1A10F000, 0x1000};
constexpr uint32_t ExitRegister = 0x1A1040A0;

} // namespace pydevmap::cluster

#endif
