//===- Obstacle.h - The kinds of thing that keep a region as written ------===//

#ifndef PYDEVMAP_LINKING_OBSTACLE_H
#define PYDEVMAP_LINKING_OBSTACLE_H

#include <string>
#include <vector>

namespace pydevmap {

/// Where a region has several, the first is given as the cause.
enum class Obstacle {
  ThreadData,
  Nested,
  Tasks,
  Waiting,
  Lock,
  Identity,
  Unsupported,
  Assembly,
  Pointer,
  Unseen
};

inline constexpr const char *ObstacleNames[] = {
    "thread-data", "nested",      "tasks",    "waiting", "lock",
    "identity",    "unsupported", "assembly", "pointer", "unseen"};

/// A set of them.
using Obstacles = unsigned;

constexpr Obstacles only(Obstacle Kind) { return 1u << unsigned(Kind); }

inline std::vector<std::string> namesOf(Obstacles Kinds) {
  std::vector<std::string> Names;
  for (const char *Name : ObstacleNames) {
    if (Kinds & 1)
      Names.push_back(Name);
    Kinds >>= 1;
  }
  return Names;
}

inline constexpr char ForceRemedy[] =
    "if any team gives the same result, pin it with \"force\": true";

inline constexpr char HeldLockCause[] =
    "a member may still hold a lock when another takes over";

inline std::string harmlessRemedy(const std::string &Callee) {
  return "if the call does the same on any thread, add -fdevmap-harmless=" +
         Callee + "; or " + ForceRemedy;
}

} // namespace pydevmap

#endif
