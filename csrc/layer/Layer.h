//===- Layer.h - What the layer knows of a running OpenCL program ---------===//
//
// Every call reaches the driver, and returns what the driver returned. The
// driver is never called under the lock: its callbacks may call OpenCL.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_LAYER_LAYER_H
#define PYDEVMAP_LAYER_LAYER_H

#include "layer/Journal.h"

#include <CL/cl_icd.h>

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace pydevmap::layer {

/// The next layer, or the loader.
extern cl_icd_dispatch Next;

/// Copies that count towards a launch, which may be yet to come.
struct Charge {
  Tally *Payer = nullptr;
  uint64_t Bytes = 0, Nanoseconds = 0;
};

/// A buffer or image. Sub-buffers share their parent's.
struct Memory {
  uint64_t Bytes = 0, PixelBytes = 1;
  /// What was copied in since a kernel last took it.
  std::shared_ptr<Charge> Unpaid;
  Tally *LastUser = nullptr;
  /// The bytes that unmapping each pointer will copy in.
  std::map<void *, uint64_t> Mapped;
};

struct Program {
  std::string Source, Options;
  Origin Numbers;
};

struct Kernel {
  Origin Numbers;
  /// Whether its work-group size may be changed.
  bool MayRegroup;
  std::vector<std::shared_ptr<Memory>> Arguments;
};

/// A launch or a copy whose time has not been read yet.
struct Command {
  cl_event Event;
  Tally *Launch;
  std::shared_ptr<Charge> Copy;
};

struct Queue {
  /// The program did not ask for profiling, and must not see it.
  bool HidesProfiling = false;
  std::vector<cl_queue_properties> Asked;
  std::deque<Command> Pending;
  bool IsBeingRead = false;
  cl_ulong LastEnd = 0;
};

/// Handles are never erased. A reused one is overwritten when it is created.
struct State {
  std::mutex Lock;
  Journal Files;
  std::unordered_map<cl_mem, std::shared_ptr<Memory>> Memories;
  std::unordered_map<cl_program, Program> Programs;
  std::unordered_map<cl_kernel, Kernel> Kernels;
  std::unordered_map<cl_command_queue, Queue> Queues;
  std::vector<Queue *> Busy;
  std::map<std::array<uint64_t, 8>, Tally *> Tallies;
};

State &state();

/// Does the layer's own work. If that fails, the program goes on unrecorded.
template <class Work> void quietly(Work &&Do) noexcept {
  try {
    Do();
  } catch (...) {
  }
}

template <class Work> void locked(Work &&Do) noexcept {
  quietly([&] {
    State &S = state();
    std::lock_guard<std::mutex> Held(S.Lock);
    Do(S);
  });
}

/// Asks one of the clGet*Info functions for a text. Empty if that fails.
template <class Query, class... Arguments>
std::string textOf(Query Get, Arguments... About) {
  size_t Size = 0;
  if (Get(About..., 0, nullptr, &Size) != CL_SUCCESS)
    return "";
  std::string Text(Size, '\0');
  return Size && Get(About..., Size, Text.data(), nullptr) == CL_SUCCESS
             ? Text.c_str()
             : "";
}

/// Lends an event to an enqueueing call, where the program wants none.
class Timing {
public:
  Timing(cl_command_queue On, cl_event *Wanted) : On(On), Wanted(Wanted) {}
  cl_event *event() { return Wanted ? Wanted : &Own; }
  /// Call it after success. The time goes to Launch or Copy, if there is one.
  void finish(Tally *Launch, std::shared_ptr<Charge> Copy);

private:
  cl_command_queue On;
  cl_event *Wanted, Own = nullptr;
};

/// Each puts its functions into the layer's table.
void hookCopies(cl_icd_dispatch &Table);
void hookLaunches(cl_icd_dispatch &Table);
void hookQueues(cl_icd_dispatch &Table);
void hookSteering(cl_icd_dispatch &Table);

} // namespace pydevmap::layer

#endif
