// sources: csrc/simulator/TraceReader.cpp csrc/simulator/Program.cpp csrc/simulator/Meter.cpp
//
// Any text gives counts or an error, the same however it is cut into pieces.

#include "minimal_elf.h"
#include "simulator/Error.h"
#include "simulator/TraceReader.h"

using namespace pydevmap::cluster;

static std::string outcome(std::string_view Text, size_t PieceSize) {
  static const Program Image(minimalElf(std::string(64, '\x13'), 16));
  try {
    TraceReader Reader(Image);
    for (size_t At = 0; At < Text.size(); At += PieceSize)
      Reader.feed(Text.substr(At, PieceSize));
    std::string Counts;
    for (const Call &One : Reader.finish())
      for (const auto &Column : One.columns(Image.shape().Cores))
        Counts += std::to_string(Column.second) + ' ';
    return Counts;
  } catch (const Error &Refusal) {
    return Refusal.what();
  }
}

/// Bytes from 128 up stand for pieces of a real trace.
static std::string expand(const uint8_t *Data, size_t Size) {
  static const char *const Pieces[] = {
      "\n1: 5: [/cluster/",
      "\n1: 7: [/cluster/",
      "pe0/insn] M 1c008000 jal ra=1c008004",
      "pe0/insn] kernel:0 M 1c008010 fadd.s",
      "pe0/insn] main:0 M 1c008004 sw PA:",
      "pe1/insn] M 1c008020 lw PA:10000000",
      "pe1/exec] Setting clock (active: ",
      "pe2/trace] Executing instruction",
      "l1/bank3/trace] Memory access (is_write: ",
      "l1/bank3/trace] Delayed packet (latency: ",
      "icache/l0_bank0/trace] Refilling line",
      "icache/l1_bank1/trace] Refilling line",
      "1a1040a0\n"};
  std::string Text = "0: 0: [/cluster/icache/trace]\n"
                     "0: 0: [/cluster/l1/bank0/trace]\n";
  for (char Core = '0'; Core < '8'; ++Core)
    Text += std::string("0: 0: [/cluster/pe") + Core +
            "/trace] Setting clock (active: 1)\n";
  for (size_t I = 0; I < Size; ++I)
    if (Data[I] < 128)
      Text += char(Data[I]);
    else
      Text += Pieces[Data[I] % std::size(Pieces)];
  return Text;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  for (const std::string &Text :
       {std::string(Data, Data + Size), expand(Data, Size)})
    if (outcome(Text, Text.size()) != outcome(Text, 7))
      __builtin_trap();
  return 0;
}
