//===- TraceReader.h - Counts from a GVSoC trace, in constant memory ------===//
//
// Reads the formats of 2021 and of 2023. A line is
//
//   <picoseconds>: <cycle>: [<path, padded and coloured>] <message>
//
// and anything else is the program's own output.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_SIMULATOR_TRACEREADER_H
#define PYDEVMAP_SIMULATOR_TRACEREADER_H

#include "simulator/Meter.h"
#include "simulator/Program.h"

#include <bitset>

namespace pydevmap::cluster {

/// Every method throws Error on a trace whose counts could not be trusted.
class TraceReader {
public:
  static constexpr size_t MaxLineLength = 1 << 16;

  /// \p Image, the traced program, must outlive the reader.
  explicit TraceReader(const Program &Image);

  /// Takes the next piece of text, which may start and end anywhere.
  void feed(std::string_view Text);
  const std::vector<Call> &finish();

private:
  /// Only the default cluster is traced.
  static constexpr unsigned NumCores = Shape().Cores,
                            NumTcdmBanks = Shape().Banks;

  void readLine(std::string_view Line);
  void advanceTo(Cycle Stamp);
  void creditDma();
  void readInstruction(unsigned Core, std::string_view Message);
  void followCalls(uint32_t Pc, std::string_view Operands);
  void readClock(unsigned Core, std::string_view Message);
  void readBank(unsigned Bank, std::string_view Message);
  void checkPaths() const;
  void checkCall(const Call &Counts) const;
  [[noreturn]] void fail(const std::string &Cause) const;

  const Program &Image;
  uint32_t Kernel = 0, ReturnTo = 0;

  std::string Unfinished;
  uint64_t LineNumber = 0;
  Meter Counted;
  Reading CycleStart;

  std::bitset<NumCores> SawClockPath, SawExecution, SawInstruction;
  std::bitset<NumTcdmBanks> SawBank;
  std::bitset<2> SawSharedCache;
  bool SawPrivateCache = false, HasPrivateCaches = false;
  bool SawCluster = false, SawGating = false, SawExit = false;

  /// The banks' accesses of this cycle that no instruction explains. Once a
  /// core has given the DMA a command, they are the DMA's.
  int OtherReads = 0, OtherWrites = 0;
  bool SawDma = false;
};

} // namespace pydevmap::cluster

#endif
