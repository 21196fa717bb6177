//===- FileLimits.h - The largest files that a build reads ----------------===//

#ifndef PYDEVMAP_DECISION_FILELIMITS_H
#define PYDEVMAP_DECISION_FILELIMITS_H

#include <cstdint>

namespace pydevmap {

struct FileLimit {
  uint64_t Bytes;
  const char *Refusal;
};

inline constexpr FileLimit ModelLimit = {uint64_t(1) << 30,
                                         "a model file may have at most 1 GiB"};
inline constexpr FileLimit PinsLimit = {uint64_t(64) << 20,
                                        "a pin file may hold at most 64 MiB"};

} // namespace pydevmap

#endif
