//===- Launches.cpp - Follow each kernel from its source to its launches --===//

#include "layer/Layer.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <unistd.h>

namespace pydevmap::layer {
namespace {

/// What PYDEVMAP_LAYER_WGSIZE asks: "SIZE KERNEL KERNEL ... ".
const char *Regrouping = "";
size_t WantedGroup = 0;

void rememberProgram(cl_program Handle, Program Built) {
  char Folder[PATH_MAX];
  locked([&](State &S) {
    S.Programs.erase(Handle);
    Built.Numbers = {
        0, S.Files.numberOf(Built.Source), S.Files.numberOf(Built.Options),
        S.Files.numberOf(getcwd(Folder, sizeof(Folder)) ? Folder : "")};
    S.Programs[Handle] = std::move(Built);
  });
}

/// Comes before the build, whose callback may already create kernels.
template <auto Function> void hookBuild(cl_icd_dispatch &Table) {
  Table.*Function = [](cl_program Handle, cl_uint Count, auto Devices,
                       const char *Options, auto... Rest) {
    quietly([&] {
      rememberProgram(Handle,
                      {textOf(Next.clGetProgramInfo, Handle, CL_PROGRAM_SOURCE),
                       Options ? Options : "",
                       {}});
    });
    return (Next.*Function)(Handle, Count, Devices, Options, Rest...);
  };
}

void rememberLink(cl_program Linked, const cl_program *Parts, cl_uint Count) {
  Program Whole{};
  locked([&](State &S) {
    for (cl_uint I = 0; I < Count; ++I)
      if (auto Part = S.Programs.find(Parts[I]); Part != S.Programs.end()) {
        Whole.Source += Part->second.Source + '\n';
        Whole.Options += Part->second.Options + ' ';
      }
  });
  rememberProgram(Linked, std::move(Whole));
}

void rememberKernel(cl_kernel Handle, cl_program Of) {
  quietly([&] {
    std::string Name =
        textOf(Next.clGetKernelInfo, Handle, CL_KERNEL_FUNCTION_NAME);
    bool MayRegroup = std::strstr(Regrouping, (' ' + Name + ' ').c_str());
    locked([&](State &S) {
      S.Kernels.erase(Handle);
      Origin Numbers = S.Programs[Of].Numbers;
      Numbers.Name = S.Files.numberOf(Name);
      S.Kernels[Handle] = {Numbers, MayRegroup, {}};
    });
  });
}

cl_int setArgument(cl_kernel Handle, cl_uint Index, size_t Size,
                   const void *Value) {
  cl_int Status = Next.clSetKernelArg(Handle, Index, Size, Value);
  if (Status != CL_SUCCESS || Size != sizeof(cl_mem))
    return Status;
  cl_mem Candidate = nullptr;
  if (Value)
    std::memcpy(&Candidate, Value, Size);
  locked([&](State &S) {
    auto Known = S.Kernels.find(Handle);
    if (Known == S.Kernels.end())
      return;
    auto &Arguments = Known->second.Arguments;
    Arguments.resize(std::max<size_t>(Arguments.size(), Index + 1));
    auto Given = S.Memories.find(Candidate);
    Arguments[Index] = Given == S.Memories.end() ? nullptr : Given->second;
  });
  return Status;
}

/// Sizes within an eighth of an octave share a tally.
uint64_t bucketOf(uint64_t Size) { return 8 * std::log2(Size + 0.5) + 8; }

Tally *countLaunch(State &S, const Kernel &K, cl_uint Axes,
                   const size_t *Global, const size_t *Local) {
  Tally First{};
  First.Kernel = K.Numbers;
  First.Axes = Axes;
  uint64_t Items = 1;
  for (cl_uint Axis = 0; Axis < Axes; ++Axis) {
    Items *= First.Global[Axis] = Global[Axis];
    First.Local[Axis] = Local ? Local[Axis] : 0;
  }
  for (const auto &M : K.Arguments)
    First.LargestBuffer = std::max(First.LargestBuffer, M ? M->Bytes : 0);
  Tally *&T = S.Tallies[{K.Numbers.Name, K.Numbers.Source, K.Numbers.Options,
                         bucketOf(Items), bucketOf(First.LargestBuffer),
                         First.Local[0], First.Local[1], First.Local[2]}];
  if (!T)
    T = &(S.Files.newTally() = First);
  ++T->Launches;
  T->Items += Items;
  for (const auto &M : K.Arguments) {
    if (!M)
      continue;
    M->LastUser = T;
    if (std::shared_ptr<Charge> Unpaid = std::move(M->Unpaid)) {
      Unpaid->Payer = T;
      T->Bytes += Unpaid->Bytes;
      T->CopyNanoseconds += Unpaid->Nanoseconds;
    }
  }
  return T;
}

/// Shapes the wanted group as pydevmap_local_range does in a header. False
/// where the kernel must keep its own, or that shape does not fill the range.
bool regroup(cl_kernel Handle, cl_uint Axes, const size_t *Global,
             size_t *Local) {
  bool May = false;
  if (WantedGroup)
    locked([&](State &S) { May = S.Kernels.at(Handle).MayRegroup; });
  if (!May)
    return false;
  Local[0] = WantedGroup;
  while (Axes > 1 && Local[0] % 2 == 0) {
    size_t &Least = *std::min_element(Local + 1, Local + Axes);
    if (Local[0] < 4 * Least)
      break;
    Local[0] /= 2;
    Least *= 2;
  }
  return std::equal(Global, Global + Axes, Local,
                    [](size_t All, size_t Group) { return All % Group == 0; });
}

void finishLaunch(Timing &Timed, cl_kernel Handle, cl_uint Axes,
                  const size_t *Global, const size_t *Local, bool Regrouped) {
  Tally *Counted = nullptr;
  locked([&](State &S) {
    Counted = countLaunch(S, S.Kernels.at(Handle), Axes, Global, Local);
    Counted->Regrouped += Regrouped;
  });
  Timed.finish(Counted, nullptr);
}

cl_int launch(cl_command_queue On, cl_kernel Handle, cl_uint Axes,
              const size_t *Offset, const size_t *Global, const size_t *Local,
              cl_uint Waits, const cl_event *For, cl_event *Wanted) {
  auto Enqueue = [&](const size_t *Group, cl_event *Event) {
    return Next.clEnqueueNDRangeKernel(On, Handle, Axes, Offset, Global, Group,
                                       Waits, For, Event);
  };
  if (!Global || Axes < 1 || Axes > 3 || std::count(Global, Global + Axes, 0))
    return Enqueue(Local, Wanted);
  Timing Timed(On, Wanted);
  size_t Other[3] = {1, 1, 1};
  bool Regrouped = regroup(Handle, Axes, Global, Other) &&
                   Enqueue(Other, Timed.event()) == CL_SUCCESS;
  cl_int Status = Regrouped ? CL_SUCCESS : Enqueue(Local, Timed.event());
  if (Status == CL_SUCCESS)
    finishLaunch(Timed, Handle, Axes, Global, Local, Regrouped);
  return Status;
}

} // namespace

void hookLaunches(cl_icd_dispatch &Table) {
  // The program may change its environment later.
  if (const char *Asked = std::getenv("PYDEVMAP_LAYER_WGSIZE"))
    if (const char *Kept = strdup(Asked))
      WantedGroup = std::strtoul(Regrouping = Kept, nullptr, 10);

  hookBuild<&cl_icd_dispatch::clBuildProgram>(Table);
  hookBuild<&cl_icd_dispatch::clCompileProgram>(Table);
  Table.clLinkProgram = [](auto Context, auto DeviceCount, auto Devices,
                           auto Options, auto Count, auto Parts, auto... Rest) {
    cl_program Linked = Next.clLinkProgram(Context, DeviceCount, Devices,
                                           Options, Count, Parts, Rest...);
    if (Linked)
      rememberLink(Linked, Parts, Count);
    return Linked;
  };
  Table.clCreateKernel = [](cl_program Of, auto... Rest) {
    cl_kernel Made = Next.clCreateKernel(Of, Rest...);
    if (Made)
      rememberKernel(Made, Of);
    return Made;
  };
  Table.clCreateKernelsInProgram = [](cl_program Of, cl_uint Room,
                                      cl_kernel *Into, cl_uint *Wanted) {
    cl_uint Own = 0, *Count = Wanted ? Wanted : &Own;
    cl_int Status = Next.clCreateKernelsInProgram(Of, Room, Into, Count);
    for (cl_uint I = 0; Status == CL_SUCCESS && Into && I < *Count; ++I)
      rememberKernel(Into[I], Of);
    return Status;
  };
  Table.clCloneKernel = [](cl_kernel Of, cl_int *Status) {
    cl_kernel Made = Next.clCloneKernel(Of, Status);
    if (Made)
      locked([&](State &S) { S.Kernels[Made] = S.Kernels.at(Of); });
    return Made;
  };
  Table.clSetKernelArg = setArgument;
  Table.clEnqueueNDRangeKernel = launch;
  Table.clEnqueueTask = [](auto On, auto Handle, auto Waits, auto For,
                           auto Wanted) {
    const size_t One = 1;
    Timing Timed(On, Wanted);
    cl_int Status = Next.clEnqueueTask(On, Handle, Waits, For, Timed.event());
    if (Status == CL_SUCCESS)
      finishLaunch(Timed, Handle, 1, &One, &One, false);
    return Status;
  };
}

} // namespace pydevmap::layer
