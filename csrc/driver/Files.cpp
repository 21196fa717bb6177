//===- Files.cpp - Paths, file contents and their digest ------------------===//

#include "driver/Files.h"

#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace pydevmap::driver {

std::string environment(const char *Name) {
  const char *Value = std::getenv(Name);
  return Value ? Value : "";
}

std::string baseName(const std::string &Path) {
  return Path.substr(Path.rfind('/') + 1);
}

std::string parentFolder(const std::string &Path) {
  size_t Slash = Path.rfind('/');
  return Slash == std::string::npos ? "." : Path.substr(0, Slash);
}

std::string realPath(const std::string &Path) {
  char Resolved[PATH_MAX];
  return realpath(Path.c_str(), Resolved) ? Resolved : "";
}

bool isRegularFile(const std::string &Path) {
  struct stat Status;
  return stat(Path.c_str(), &Status) == 0 && S_ISREG(Status.st_mode);
}

bool isExecutableFile(const std::string &Path) {
  return isRegularFile(Path) && access(Path.c_str(), X_OK) == 0;
}

Words listFolder(const std::string &Folder) {
  Words Names;
  if (DIR *Listing = opendir(Folder.c_str())) {
    while (const dirent *Entry = readdir(Listing))
      if (Entry->d_name[0] != '.')
        Names.emplace_back(Entry->d_name);
    closedir(Listing);
  }
  std::sort(Names.begin(), Names.end());
  return Names;
}

std::string readAll(int Descriptor) {
  std::string Bytes;
  char Block[16384];
  while (ssize_t Count = read(Descriptor, Block, sizeof Block)) {
    if (Count > 0)
      Bytes.append(Block, Count);
    else if (errno != EINTR)
      break;
  }
  return Bytes;
}

std::optional<std::string> readFile(const std::string &Path) {
  int Descriptor = open(Path.c_str(), O_RDONLY | O_CLOEXEC);
  if (Descriptor < 0)
    return std::nullopt;
  std::string Bytes = readAll(Descriptor);
  close(Descriptor);
  return Bytes;
}

bool writeAll(int Descriptor, std::string_view Bytes) {
  while (!Bytes.empty()) {
    ssize_t Count = write(Descriptor, Bytes.data(), Bytes.size());
    if (Count >= 0)
      Bytes.remove_prefix(Count);
    else if (errno != EINTR)
      return false;
  }
  return true;
}

uint64_t fileSize(const std::string &Path) {
  struct stat Status = {};
  stat(Path.c_str(), &Status);
  return Status.st_size;
}

std::string fileIdentity(const std::string &Path) {
  struct stat Status = {};
  stat(Path.c_str(), &Status);
  return Path + ' ' + std::to_string(Status.st_size) + ' ' +
         std::to_string(Status.st_mtim.tv_sec) + '.' +
         std::to_string(Status.st_mtim.tv_nsec) + '\n';
}

std::string digest(std::string_view Bytes) {
  uint64_t State = 0xcbf29ce484222325;
  for (unsigned char Byte : Bytes)
    State = (State ^ Byte) * 0x100000001b3;
  char Hex[17];
  std::snprintf(Hex, sizeof Hex, "%016" PRIx64, State);
  return Hex;
}

} // namespace pydevmap::driver
