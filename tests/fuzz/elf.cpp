// sources: csrc/simulator/Program.cpp csrc/simulator/Simulator.cpp csrc/simulator/Devices.cpp csrc/simulator/Dma.cpp csrc/simulator/EventUnit.cpp csrc/simulator/FloatUnit.cpp csrc/simulator/Instruction.cpp csrc/simulator/Meter.cpp csrc/simulator/Probes.cpp
//
// Any bytes, as an ELF file or as the code in one, run or give an error.

#include "minimal_elf.h"
#include "simulator/Error.h"
#include "simulator/Simulator.h"

using namespace pydevmap::cluster;

static void check(std::string Elf) {
  try {
    Program Image(std::move(Elf));
    Image.describe(Image.entry());
    if (auto Address = Image.findSymbol("rt_team_size"))
      Image.fileOffsetOfWord(*Address);
    for (const Call &One : simulate(Image, 300, [] {}).Calls)
      One.columns(Image.shape().Cores);
  } catch (const Error &) {
  }
}

/// The controller starts all cores on the code that follows, with the bases of
/// TCDM, the event unit, the timer, the code and the console in s0 to a2.
static const uint32_t Boot[] = {
    0x102002b7, 0x00000317, 0x03830313, // t0 = control, t1 = the cores' start
    0x0462a023, 0x0462a223, 0x0462a423, 0x0462a623, // boot addresses
    0x0462a823, 0x0462aa23, 0x0462ac23, 0x0462ae23, //
    0x0ff00313, 0x0062a423, 0x10500073, 0x00000013, // fetch enable, wfi
    0x10000437, 0x102044b7, 0x10200537, 0x1c0085b7, 0x1a10f637};

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  std::string Bytes(reinterpret_cast<const char *>(Data), Size);
  std::string Prologue(reinterpret_cast<const char *>(Boot), sizeof Boot);
  if (Size && Data[0] % 2) {
    check(minimalElf(Prologue + Bytes.substr(1), sizeof Boot));
    return 0;
  }
  // Random bytes rarely pass for ELF, so they go over those of a real file.
  std::string Elf = minimalElf(Prologue, 0);
  for (size_t I = 1; I + 2 < Size; I += 3)
    Elf[(Data[I] << 8 | Data[I + 1]) % Elf.size()] = Bytes[I + 2];
  check(Elf);
  check(Bytes);
  return 0;
}
