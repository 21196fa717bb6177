//===- system.h - What Linux shows of the time, the cores and their load --===//
//
// These make their system calls themselves. So they leave errno alone, are no
// cancellation points, and reach no function that the program has replaced.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_RUNTIME_SYSTEM_H
#define PYDEVMAP_RUNTIME_SYSTEM_H

#include "runtime.h"

// The compiler writes these two for each processor: see Assembly.cpp.
uint64_t machine_cycles(void);
int64_t machine_call(uint32_t Numbers, int64_t A, int64_t B, int64_t C,
                     int64_t D);

#define NUMBERS(X86, AArch64) (X86 | AArch64 << 16)
enum {
  CallOpenAt = NUMBERS(257, 56),
  CallRead = NUMBERS(0, 63),
  CallWrite = NUMBERS(1, 64),
  CallClose = NUMBERS(3, 57),
  CallClock = NUMBERS(228, 113),
  CallUsage = NUMBERS(98, 165),
  CallGetCores = NUMBERS(204, 123),
  CallSetCores = NUMBERS(203, 122),
  CallProcessId = NUMBERS(39, 172)
};
enum { CurrentFolder = -100, CloseOnExec = 02000000 };
enum { WallClock = 1, ThreadClock = 3 };

static uint64_t nanoseconds_of(int32_t Clock);

/// The whole cores of the cgroup's quota, or UINT32_MAX. Root is "" but in
/// tests.
static uint32_t quota_cores(const char *Root);

/// These give 0 where the system does not tell.
static uint32_t online_cores(void);
static uint32_t running_tasks(void);

struct CoreSet {
  uint64_t Words[16];
};

/// Adds this thread's core to Taken. If it was there already, the thread first
/// moves to a core that is not. Its affinity mask is the same afterwards.
static void take_core(struct CoreSet *Taken);

/// The share of the time since its last call, in 256ths, for which this thread
/// was ready to run but had no core.
static uint32_t share_waited(void);

#endif
