//===- Stopwatch.h - A timer or a performance counter ---------------------===//

#ifndef PYDEVMAP_SIMULATOR_STOPWATCH_H
#define PYDEVMAP_SIMULATOR_STOPWATCH_H

#include <cstdint>

namespace pydevmap::cluster {

/// Follows a running total, of cycles or of events, while it is switched on.
/// It costs nothing between the program's accesses to it.
class Stopwatch {
public:
  bool isRunning() const { return Running; }
  uint32_t read(uint64_t Total) const { return Offset + (Running ? Total : 0); }
  void set(uint32_t Value, uint64_t Total) {
    Offset = Value - (Running ? Total : 0);
  }
  void setRunning(bool On, uint64_t Total) {
    uint32_t Value = read(Total);
    Running = On;
    set(Value, Total);
  }

private:
  uint32_t Offset = 0;
  bool Running = false;
};

} // namespace pydevmap::cluster

#endif
