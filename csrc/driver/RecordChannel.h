//===- RecordChannel.h - Files that one command's compiles share ----------===//
//
// The wrapper opens them and the plugin finds them. passes/Carry.cpp and
// dialects/target/DeviceCode.h say why.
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
/// Holds the compiler's command without our flags. Each word ends in NUL, and
/// the first is the number of those that name the compiler. As an option, it
/// would reach ccache's hash and -grecord-command-line.
inline constexpr char CommandChannelName[] = "PYDEVMAP_COMMAND_CHANNEL";

/// It is in memory, so nothing is left behind however the compile ends.
inline int openChannel(const char *Name) {
  int File = memfd_create(Name, 0);
  if (File >= 0)
    setenv(Name, std::to_string(File).c_str(), 1);
  return File;
}

/// Its path, or nothing. A compile server may inherit only the variable.
inline std::string findChannel(const char *Name) {
  const char *File = std::getenv(Name);
  if (!File)
    return "";
  std::string Path = std::string("/proc/self/fd/") + File;
  char Target[64] = {};
  if (readlink(Path.c_str(), Target, sizeof Target - 1) < 0 ||
      std::string(Target).rfind(std::string("/memfd:") + Name, 0))
    return "";
  return Path;
}

inline void openRecordChannel() { openChannel(RecordChannelName); }
inline std::string findRecordChannel() {
  return findChannel(RecordChannelName);
}

} // namespace pydevmap::driver

#endif
