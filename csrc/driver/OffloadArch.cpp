//===- OffloadArch.cpp - The GPU that a command compiles for --------------===//

#include "driver/OffloadArch.h"

#include "driver/Process.h"

#include <unistd.h>

namespace pydevmap::driver {
namespace {

/// The first GPU in the jobs that -### lists.
std::string gpuOfJobs(const std::string &Jobs) {
  const std::string Option = "\"-target-cpu\" \"";
  for (size_t At = 0; (At = Jobs.find(Option, At)) != std::string::npos;) {
    At += Option.size();
    std::string Name = Jobs.substr(At, Jobs.find('"', At) - At);
    if (startsWith(Name, "sm_") || startsWith(Name, "gfx"))
      return Name;
  }
  return "";
}

} // namespace

void OffloadArch::read(const std::string &Word, const std::string &Follows) {
  size_t Equals = Word.find('=');
  if (Equals == std::string::npos || !startsWith(Word, "-"))
    return;
  std::string Name = Word.substr(0, Equals), Value = Word.substr(Equals + 1);
  bool NamesGpu = Name == "--offload-arch" || Name == "--cuda-gpu-arch" ||
                  (Name == "-march" && startsWith(Follows, "-Xopenmp-target"));
  if (NamesGpu && Named.empty())
    Named = Value.substr(0, Value.find_first_of(":,"));
  else if (Name == "-fopenmp-targets" &&
           (contains(Value, "amdgcn") || contains(Value, "nvptx")))
    Targets = Word;
  else if (endsWith(Name, "-arch-tool"))
    Tools.push_back(Word);
}

std::string OffloadArch::find(const Compiler &Real,
                              const Identity &What) const {
  if (Named != "native" && (!Named.empty() || Targets.empty()))
    return Named;
  // The command itself may have no job for the device, or no input.
  Words Asked = {Real.Path};
  append(Asked, Real.Leading);
  append(Asked, Tools);
  append(Asked, {"-###", "-fopenmp", "-nogpulib",
                 Targets.empty() ? "--offload-arch=native" : Targets, "-c"});
  append(Asked, What.Family == Identity::Flang
                    ? Words{"-x", "f95", "/dev/null"}
                    : Words{"-nogpuinc", "-x", "c", "/dev/null"});
  std::string Jobs;
  int Status = runAndWait(Real.Path, Asked, &Jobs, STDERR_FILENO);
  // Where it fails, clang lists jobs for a default GPU.
  std::string Found = Status ? "" : gpuOfJobs(Jobs);
  return Found.empty() && contains(Targets, "amdgcn") ? "amdgcn" : Found;
}

} // namespace pydevmap::driver
