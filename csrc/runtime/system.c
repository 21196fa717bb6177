//===- system.c - What Linux shows of the time, the cores and their load --===//

#include "system.h"

enum { MostPath = 512, MostText = 2048 };

static uint64_t nanoseconds_of(int32_t Clock) {
  int64_t Time[2] = {0, 0};
  machine_call(CallClock, Clock, (int64_t)Time, 0, 0);
  return Time[0] * 1000000000 + Time[1];
}

/// Text is left empty if the file cannot be read.
static char *read_text(const char *Path, char *Text, int64_t Room) {
  int64_t File = machine_call(CallOpenAt, CurrentFolder, (int64_t)Path,
                              CloseOnExec, 0),
          Length = 0;
  if (File >= 0) {
    Length = machine_call(CallRead, File, (int64_t)Text, Room - 1, 0);
    machine_call(CallClose, File, 0, 0, 0);
  }
  Text[Length > 0 ? Length : 0] = 0;
  return Text;
}

/// Moves *Text past the digits and the character after them.
static uint64_t take_number(char **Text) {
  uint64_t Number = 0;
  for (; **Text >= '0' && **Text <= '9'; ++*Text)
    Number = 10 * Number + (**Text - '0');
  *Text += **Text != 0;
  return Number;
}

static char *past(char *Text, char Wanted) {
  while (*Text && *Text++ != Wanted)
    ;
  return Text;
}

/// Writes Text, up to a line's end, into Path from At on. Returns the new
/// length.
static int32_t extend(char *Path, int32_t At, const char *Text) {
  while (*Text && *Text != '\n' && At < MostPath - 1)
    Path[At++] = *Text++;
  Path[At] = 0;
  return At;
}

/// Goes up from Group, since a parent's quota holds too. A container may show
/// only its own group, at the top.
static uint32_t quota_along(const char *Root, const char *Mount,
                            const char *Group, bool IsUnified) {
  char Path[MostPath], Text[64];
  uint32_t Cores = UINT32_MAX;
  int32_t Top = extend(Path, extend(Path, 0, Root), Mount);
  for (int32_t End = extend(Path, Top, Group); End >= Top; --End) {
    if (Path[End] && Path[End] != '/')
      continue;
    extend(Path, End, IsUnified ? "/cpu.max" : "/cpu.cfs_quota_us");
    char *At = read_text(Path, Text, sizeof Text);
    uint64_t Quota = take_number(&At);
    if (Quota && !IsUnified) {
      extend(Path, End, "/cpu.cfs_period_us");
      At = read_text(Path, Text, sizeof Text);
    }
    uint64_t Period = take_number(&At);
    if (Quota && Period && Quota / Period < Cores)
      Cores = Quota < Period ? 1 : Quota / Period;
  }
  return Cores;
}

COLD static uint32_t quota_cores(const char *Root) {
  char Path[MostPath], Text[MostText];
  extend(Path, extend(Path, 0, Root), "/proc/self/cgroup");
  const char *Unified = "", *OfCpu = "";
  // Each line is NUMBER:CONTROLLER,CONTROLLER:GROUP.
  for (char *Line = read_text(Path, Text, sizeof Text); *Line;
       Line = past(Line, '\n')) {
    char *Names = past(Line, ':'), *Group = past(Names, ':');
    if (*Names == ':')
      Unified = Group;
    for (char *Name = Names; Name + 3 < Group; Name = past(Name, ','))
      if (Name[0] == 'c' && Name[1] == 'p' && Name[2] == 'u' &&
          (Name[3] == ',' || Name[3] == ':'))
        OfCpu = Group;
  }
  uint32_t New = quota_along(Root, "/sys/fs/cgroup", Unified, true),
           Old = quota_along(Root, "/sys/fs/cgroup/cpu", OfCpu, false);
  return New < Old ? New : Old;
}

COLD static uint32_t online_cores(void) {
  char Text[256];
  uint32_t Count = 0;
  // A list such as 0-3,8.
  for (char *At =
           read_text("/sys/devices/system/cpu/online", Text, sizeof Text);
       *At;) {
    uint64_t First = take_number(&At);
    Count += 1 + (At[-1] == '-' ? take_number(&At) - First : 0);
  }
  return Count;
}

COLD static uint32_t running_tasks(void) {
  char Text[128], *At = read_text("/proc/loadavg", Text, sizeof Text);
  At = past(past(past(At, ' '), ' '), ' ');
  return take_number(&At);
}

COLD static uint32_t share_waited(void) {
  enum { OfThread = 1, Slept = 16, Preempted = 17, Fields };
  static _Thread_local struct Reading {
    uint64_t Wall, Ran, Slept, Preempted;
  } Last;
  uint64_t Usage[Fields];
  if (machine_call(CallUsage, OfThread, (int64_t)Usage, 0, 0))
    return 0;
  struct Reading Before = Last;
  Last =
      (struct Reading){nanoseconds_of(WallClock), nanoseconds_of(ThreadClock),
                       Usage[Slept], Usage[Preempted]};
  uint64_t Wall = Last.Wall - Before.Wall, Ran = Last.Ran - Before.Ran;
  // A thread that slept was away by its own wish, and one that was never
  // preempted lost its time to a hypervisor, if at all.
  if (!Before.Wall || Last.Slept != Before.Slept ||
      Last.Preempted <= Before.Preempted || Ran >= Wall)
    return 0;
  return 256 * (Wall - Ran) / Wall;
}

int32_t sched_getcpu(void);

static bool claim_core(struct CoreSet *Taken) {
  uint32_t Core = sched_getcpu();
  uint64_t Bit = (uint64_t)1 << Core % 64;
  return Core >= 8 * sizeof *Taken ||
         !(__atomic_fetch_or(&Taken->Words[Core / 64], Bit, __ATOMIC_RELAXED) &
           Bit);
}

COLD static void take_core(struct CoreSet *Taken) {
  struct CoreSet Own, Free;
  int64_t Bytes = claim_core(Taken) ? 0
                                    : machine_call(CallGetCores, 0, sizeof Own,
                                                   (int64_t)&Own, 0);
  for (int64_t N = 0; N < Bytes / 8; ++N)
    Free.Words[N] =
        Own.Words[N] & ~__atomic_load_n(&Taken->Words[N], __ATOMIC_RELAXED);
  // Linux refuses an empty set.
  if (Bytes > 0 && !machine_call(CallSetCores, 0, Bytes, (int64_t)&Free, 0)) {
    machine_call(CallSetCores, 0, Bytes, (int64_t)&Own, 0);
    claim_core(Taken);
  }
}
