//===- EventUnit.cpp - Barriers, mutexes, the dispatch FIFO and sleep -----===//

#include "simulator/EventUnit.h"

using namespace pydevmap::cluster;
using Outcome = EventUnit::Outcome;

namespace {

enum Event : unsigned { BarrierEvent = 16, MutexEvent, DispatchEvent };

enum Register : uint32_t {
  EventMask = 0x00,
  EventMaskClear = 0x04,
  EventMaskSet = 0x08,
  InterruptMask = 0x0C,
  InterruptMaskClear = 0x10,
  InterruptMaskSet = 0x14,
  EventBuffer = 0x1C,
  MaskedEventBuffer = 0x20,
  EventBufferClear = 0x28,
  EventWait = 0x38,
  EventWaitAndClear = 0x3C,
  DispatchFifo = 0x80,
  DispatchTeam = 0x84,
};

enum BarrierRegister : uint32_t {
  Members = 0x00,
  Arrived = 0x04,
  Targets = 0x0C,
  ArriveMany = 0x10,
  Arrive = 0x14,
  ArriveAndWait = 0x18,
  ArriveWaitAndClear = 0x1C,
};

constexpr uint32_t BarrierStride = 0x20;
constexpr Region MutexRegisters{0xC0, 8 * 4};
constexpr Region SoftwareEvents{0x100, 8 * 4};
constexpr Region BarrierRegisters{0x200, 8 * BarrierStride};

} // namespace

Outcome EventUnit::wait(unsigned Core, const char *What, uint32_t ClearOnWake) {
  Cores[Core].Awaited = What;
  Cores[Core].ClearOnWake = ClearOnWake;
  return releaseIfDue(Core) ? Outcome::Pauses : Outcome::Sleeps;
}

bool EventUnit::releaseIfDue(unsigned Core) {
  CoreState &State = Cores[Core];
  if (!State.Awaited || !(State.Events & State.Mask))
    return false;
  if (State.AnswersWithEvents)
    State.Answer = State.Events & State.Mask;
  State.Events &= ~State.ClearOnWake;
  State.Awaited = nullptr;
  Released.push_back(Core);
  return true;
}

/// An empty set of targets stands for all cores.
void EventUnit::raise(unsigned Event, uint32_t Targets) {
  for (unsigned Core = 0; Core < MaxCores; ++Core)
    if (!Targets || Targets >> Core & 1) {
      Cores[Core].Events |= 1u << Event;
      releaseIfDue(Core);
    }
}

/// Passes over the jobs that are meant for other teams.
bool EventUnit::takeJob(unsigned Core) {
  CoreState &State = Cores[Core];
  uint32_t Bit = 1u << Core;
  while (Fifo[State.FifoPosition].Unread & Bit) {
    Job &Next = Fifo[State.FifoPosition];
    State.FifoPosition = (State.FifoPosition + 1) % FifoDepth;
    Next.Unread &= ~Bit;
    if (Next.Team & Bit) {
      State.Answer = Next.Value;
      return true;
    }
  }
  return false;
}

void EventUnit::pushJob(uint32_t Value) {
  Fifo[FifoHead] = {Value, Team, ~0u};
  FifoHead = (FifoHead + 1) % FifoDepth;
  for (unsigned Core = 0; Core < MaxCores; ++Core)
    if (FifoWaiters >> Core & 1 && takeJob(Core)) {
      FifoWaiters &= ~(1u << Core);
      raise(DispatchEvent, 1u << Core);
    }
}

void EventUnit::unlock(Mutex &Lock, uint32_t Message) {
  Lock.Locked = Lock.Waiters;
  if (!Lock.Waiters)
    return;
  unsigned Heir = __builtin_ctz(Lock.Waiters);
  Lock.Waiters &= ~(1u << Heir);
  Cores[Heir].Answer = Message;
  raise(MutexEvent, 1u << Heir);
}

void EventUnit::arrive(Barrier &Gate, uint32_t Arrivals) {
  Gate.Arrived |= Arrivals;
  if (Gate.Members && Gate.Arrived == Gate.Members) {
    Gate.Arrived = 0;
    raise(BarrierEvent, Gate.Targets);
  }
}

Outcome EventUnit::readBarrier(unsigned Core, Barrier &Gate, uint32_t Offset) {
  CoreState &State = Cores[Core];
  switch (Offset) {
  case Members:
    State.Answer = Gate.Members;
    return Outcome::Done;
  case Arrived:
    State.Answer = Gate.Arrived;
    return Outcome::Done;
  case Targets:
    State.Answer = Gate.Targets;
    return Outcome::Done;
  case Arrive:
    arrive(Gate, 1u << Core);
    return Outcome::Done;
  case ArriveAndWait:
  case ArriveWaitAndClear:
    arrive(Gate, 1u << Core);
    return wait(Core, "a barrier", Offset == ArriveAndWait ? 0 : State.Mask);
  default:
    return Outcome::NoSuchRegister;
  }
}

Outcome EventUnit::writeBarrier(unsigned Core, Barrier &Gate, uint32_t Offset,
                                uint32_t Value) {
  switch (Offset) {
  case Members:
    Gate.Members = Value;
    break;
  case Arrived:
    Gate.Arrived = Value;
    break;
  case Targets:
    Gate.Targets = Value;
    break;
  case ArriveMany:
    Gate.Arrived |= Value;
    break;
  case Arrive:
    Gate.Arrived |= 1u << Core;
    break;
  default:
    return Outcome::NoSuchRegister;
  }
  arrive(Gate, 0);
  return Outcome::Done;
}

Outcome EventUnit::read(unsigned Core, uint32_t Offset) {
  CoreState &State = Cores[Core];
  State.Answer = 0;
  State.AnswersWithEvents = Offset == EventWait || Offset == EventWaitAndClear;

  if (BarrierRegisters.contains(Offset))
    return readBarrier(
        Core, Barriers[(Offset - BarrierRegisters.Base) / BarrierStride],
        Offset % BarrierStride);
  if (MutexRegisters.contains(Offset)) {
    Mutex &Lock = Mutexes[(Offset - MutexRegisters.Base) / 4];
    if (!Lock.Locked) {
      Lock.Locked = true;
      return Outcome::Done;
    }
    Lock.Waiters |= 1u << Core;
    return wait(Core, "a mutex", 1u << MutexEvent);
  }

  switch (Offset) {
  case EventMask:
    State.Answer = State.Mask;
    return Outcome::Done;
  case InterruptMask:
    State.Answer = State.InterruptMask;
    return Outcome::Done;
  case EventBuffer:
    State.Answer = State.Events;
    return Outcome::Done;
  case MaskedEventBuffer:
    State.Answer = State.Events & State.Mask;
    return Outcome::Done;
  case EventWait:
  case EventWaitAndClear:
    return wait(Core, "an event", Offset == EventWait ? 0 : State.Mask);
  case DispatchFifo:
    if (takeJob(Core))
      return Outcome::Done;
    FifoWaiters |= 1u << Core;
    return wait(Core, "a job", 1u << DispatchEvent);
  default:
    return Outcome::NoSuchRegister;
  }
}

Outcome EventUnit::write(unsigned Core, uint32_t Offset, uint32_t Value) {
  CoreState &State = Cores[Core];
  if (BarrierRegisters.contains(Offset))
    return writeBarrier(
        Core, Barriers[(Offset - BarrierRegisters.Base) / BarrierStride],
        Offset % BarrierStride, Value);
  if (MutexRegisters.contains(Offset)) {
    unlock(Mutexes[(Offset - MutexRegisters.Base) / 4], Value);
    return Outcome::Done;
  }
  if (SoftwareEvents.contains(Offset)) {
    raise((Offset - SoftwareEvents.Base) / 4, Value);
    return Outcome::Done;
  }

  switch (Offset) {
  case EventMask:
    State.Mask = Value;
    break;
  case EventMaskClear:
    State.Mask &= ~Value;
    break;
  case EventMaskSet:
    State.Mask |= Value;
    break;
  case InterruptMask:
    State.InterruptMask = Value;
    break;
  case InterruptMaskClear:
    State.InterruptMask &= ~Value;
    break;
  case InterruptMaskSet:
    State.InterruptMask |= Value;
    break;
  case EventBufferClear:
    State.Events &= ~Value;
    break;
  case DispatchFifo:
    pushJob(Value);
    break;
  case DispatchTeam:
    Team = Value;
    break;
  default:
    return Outcome::NoSuchRegister;
  }
  return Outcome::Done;
}
