//===- RecordChannel.h - A file that one command's compiles share ---------===//
//
// The wrapper opens it and the plugin finds it; passes/Carry.cpp says why.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_DRIVER_RECORDCHANNEL_H
#define PYDEVMAP_DRIVER_RECORDCHANNEL_H

#include <cstdlib>
#include <string>
#include <sys/mman.h>
#include <unistd.h>

namespace pydevmap::driver {

inline constexpr char RecordChannelName[] = "PYDEVMAP_RECORD_CHANNEL";

/// It is in memory, so nothing is left behind however the compile ends.
inline void openRecordChannel() {
  if (int File = memfd_create(RecordChannelName, 0); File >= 0)
    setenv(RecordChannelName, std::to_string(File).c_str(), 1);
}

/// Its path, or nothing. A compile server may inherit only the variable.
inline std::string findRecordChannel() {
  const char *File = std::getenv(RecordChannelName);
  if (!File)
    return "";
  std::string Path = std::string("/proc/self/fd/") + File;
  char Target[64] = {};
  if (readlink(Path.c_str(), Target, sizeof Target - 1) < 0 ||
      std::string(Target).rfind(std::string("/memfd:") + RecordChannelName, 0))
    return "";
  return Path;
}

} // namespace pydevmap::driver

#endif
