//===- Queues.cpp - Profile every queue, and read the commands' times -----===//

#include "layer/Layer.h"

#include <algorithm>
#include <cstring>

namespace pydevmap::layer {
namespace {

/// A command's wait for an idle device counts as its cost. Beyond this it was
/// waiting for something else: the compiler, a flush or another queue.
constexpr cl_ulong LongestLatency = 100'000;

struct Times {
  cl_ulong Queued = 0, Start = 0, End = 0;
};

/// False while the command is under way. One that failed gets no times.
bool readTimes(cl_event Event, Times &Read) {
  cl_int Status = -1;
  Next.clGetEventInfo(Event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(Status),
                      &Status, nullptr);
  auto Get = [&](cl_profiling_info Name, cl_ulong &Time) {
    return Next.clGetEventProfilingInfo(Event, Name, sizeof(Time), &Time,
                                        nullptr) == CL_SUCCESS;
  };
  if (Status != CL_COMPLETE || !Get(CL_PROFILING_COMMAND_QUEUED, Read.Queued) ||
      !Get(CL_PROFILING_COMMAND_START, Read.Start) ||
      !Get(CL_PROFILING_COMMAND_END, Read.End) || Read.End < Read.Start)
    Read = {};
  return Status <= CL_COMPLETE;
}

void count(const Command &Done, const Times &Read, Queue &On) {
  cl_ulong Ready = std::min(std::max(Read.Queued, On.LastEnd), Read.Start);
  cl_ulong Spent =
      Read.End - Read.Start + std::min(Read.Start - Ready, LongestLatency);
  On.LastEnd = Read.End;
  if (Tally *T = Done.Launch)
    (T->Timed++ ? T->LaterNanoseconds : T->FirstNanoseconds) += Spent;
  else if (Charge *C = Done.Copy.get())
    (C->Payer ? C->Payer->CopyNanoseconds : C->Nanoseconds) += Spent;
}

/// Reads a queue's commands up to the first that has not ended.
void collect(Queue &On) {
  cl_event Oldest = nullptr;
  locked([&](State &) {
    if (!On.IsBeingRead && !On.Pending.empty()) {
      On.IsBeingRead = true;
      Oldest = On.Pending.front().Event;
    }
  });
  while (cl_event Event = Oldest) {
    Times Read;
    bool HasEnded = readTimes(Event, Read);
    locked([&](State &S) {
      if (HasEnded) {
        if (Read.End)
          count(On.Pending.front(), Read, On);
        On.Pending.pop_front();
      }
      if (On.Pending.empty())
        S.Busy.erase(std::remove(S.Busy.begin(), S.Busy.end(), &On),
                     S.Busy.end());
      On.IsBeingRead = HasEnded && !On.Pending.empty();
      Oldest = On.IsBeingRead ? On.Pending.front().Event : nullptr;
    });
    if (HasEnded)
      Next.clReleaseEvent(Event);
  }
}

void collectAll() {
  std::vector<Queue *> Busy;
  locked([&](State &S) { Busy = S.Busy; });
  for (Queue *Each : Busy)
    collect(*Each);
}

/// For the calls by which a program learns, or shows, that commands have ended.
template <auto Function> void collectAfter(cl_icd_dispatch &Table) {
  Table.*Function = [](auto... Arguments) {
    cl_int Status = (Next.*Function)(Arguments...);
    collectAll();
    return Status;
  };
}

cl_command_queue remember(cl_command_queue Made, bool HidesProfiling,
                          std::vector<cl_queue_properties> Asked = {}) {
  if (Made)
    locked([&](State &S) {
      Queue &New = S.Queues[Made];
      New.HidesProfiling = HidesProfiling;
      New.Asked = std::move(Asked);
      New.LastEnd = 0;
    });
  return Made;
}

bool hidesProfiling(cl_command_queue Handle) {
  bool Hides = false;
  locked([&](State &S) {
    auto Known = S.Queues.find(Handle);
    Hides = Known != S.Queues.end() && Known->second.HidesProfiling;
  });
  return Hides;
}

cl_command_queue createQueue(cl_context Context, cl_device_id Device,
                             cl_command_queue_properties Flags,
                             cl_int *Status) {
  if (!(Flags & CL_QUEUE_PROFILING_ENABLE))
    if (auto Made = Next.clCreateCommandQueue(
            Context, Device, Flags | CL_QUEUE_PROFILING_ENABLE, Status))
      return remember(Made, true);
  return remember(Next.clCreateCommandQueue(Context, Device, Flags, Status),
                  false);
}

cl_command_queue createQueueWith(cl_context Context, cl_device_id Device,
                                 const cl_queue_properties *Given,
                                 cl_int *Status) {
  std::vector<cl_queue_properties> Asked, Profiled;
  quietly([&] {
    std::vector<cl_queue_properties> List{CL_QUEUE_PROPERTIES, 0};
    const cl_queue_properties *At = Given;
    for (; At && *At; At += 2)
      if (*At == CL_QUEUE_PROPERTIES)
        List[1] = At[1];
      else
        List.insert(List.end(), At, At + 2);
    List.push_back(0);
    if (Given)
      Asked.assign(Given, At + 1);
    if (!(List[1] & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE))) {
      List[1] |= CL_QUEUE_PROFILING_ENABLE;
      Profiled = std::move(List);
    }
  });
  auto Create = Next.clCreateCommandQueueWithProperties;
  if (!Profiled.empty())
    if (auto Made = Create(Context, Device, Profiled.data(), Status))
      return remember(Made, true, std::move(Asked));
  return remember(Create(Context, Device, Given, Status), false);
}

cl_int getQueueInfo(cl_command_queue Handle, cl_command_queue_info Name,
                    size_t Room, void *Value, size_t *Needed) {
  if (Name == CL_QUEUE_PROPERTIES_ARRAY && hidesProfiling(Handle)) {
    size_t Size = 0;
    cl_int Status = Next.clGetCommandQueueInfo(Handle, Name, 0, nullptr, &Size);
    if (Status == CL_SUCCESS)
      locked([&](State &S) {
        const auto &Asked = S.Queues[Handle].Asked;
        Size = Asked.size() * sizeof(Asked[0]);
        if (Value && Room < Size)
          Status = CL_INVALID_VALUE;
        else if (Value && Size)
          std::memcpy(Value, Asked.data(), Size);
        if (Needed)
          *Needed = Size;
      });
    return Status;
  }
  cl_int Status = Next.clGetCommandQueueInfo(Handle, Name, Room, Value, Needed);
  if (Status == CL_SUCCESS && Name == CL_QUEUE_PROPERTIES && Value &&
      hidesProfiling(Handle))
    *static_cast<cl_command_queue_properties *>(Value) &=
        ~cl_command_queue_properties(CL_QUEUE_PROFILING_ENABLE);
  return Status;
}

} // namespace

void Timing::finish(Tally *Launch, std::shared_ptr<Charge> Copy) {
  cl_event Event = *event();
  if (!Event || (Wanted && Next.clRetainEvent(Event) != CL_SUCCESS))
    return;
  Queue *Holder = nullptr;
  locked([&](State &S) {
    Queue &Into = S.Queues[On];
    if (Into.Pending.empty())
      S.Busy.push_back(&Into);
    Into.Pending.push_back({Event, Launch, std::move(Copy)});
    Holder = &Into;
  });
  if (!Holder)
    Next.clReleaseEvent(Event);
  else if (Launch)
    collect(*Holder);
  else // A blocking copy may be how the program waits for other queues.
    collectAll();
}

void hookQueues(cl_icd_dispatch &Table) {
  Table.clCreateCommandQueue = createQueue;
  Table.clCreateCommandQueueWithProperties = createQueueWith;
  Table.clGetCommandQueueInfo = getQueueInfo;
  Table.clGetEventProfilingInfo = [](cl_event Event, auto... Rest) {
    cl_command_queue On = nullptr;
    Next.clGetEventInfo(Event, CL_EVENT_COMMAND_QUEUE, sizeof(On), &On,
                        nullptr);
    return hidesProfiling(On) ? CL_PROFILING_INFO_NOT_AVAILABLE
                              : Next.clGetEventProfilingInfo(Event, Rest...);
  };
  collectAfter<&cl_icd_dispatch::clFinish>(Table);
  collectAfter<&cl_icd_dispatch::clWaitForEvents>(Table);
  collectAfter<&cl_icd_dispatch::clGetEventInfo>(Table);
  collectAfter<&cl_icd_dispatch::clReleaseEvent>(Table);
  collectAfter<&cl_icd_dispatch::clReleaseMemObject>(Table);
  collectAfter<&cl_icd_dispatch::clReleaseCommandQueue>(Table);
  collectAfter<&cl_icd_dispatch::clEnqueueSVMMap>(Table);
  collectAfter<&cl_icd_dispatch::clEnqueueSVMMemcpy>(Table);
}

} // namespace pydevmap::layer
