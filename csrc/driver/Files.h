//===- Files.h - Paths, file contents and their digest --------------------===//

#ifndef PYDEVMAP_DRIVER_FILES_H
#define PYDEVMAP_DRIVER_FILES_H

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace pydevmap::driver {

using Words = std::vector<std::string>;

/// Ends the wrapper with a clang-style message.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void append(Words &List, const Words &More) {
  List.insert(List.end(), More.begin(), More.end());
}

inline bool startsWith(std::string_view Text, std::string_view Prefix) {
  return Text.substr(0, Prefix.size()) == Prefix;
}

inline bool endsWith(std::string_view Text, std::string_view Suffix) {
  return Text.size() >= Suffix.size() &&
         Text.substr(Text.size() - Suffix.size()) == Suffix;
}

inline bool contains(std::string_view Text, std::string_view Part) {
  return Text.find(Part) != std::string_view::npos;
}

/// Empty where the variable is not set.
std::string environment(const char *Name);

std::string baseName(const std::string &Path);
std::string parentFolder(const std::string &Path);

/// Path without symbolic links; empty where it does not exist.
std::string realPath(const std::string &Path);

bool isRegularFile(const std::string &Path);
bool isExecutableFile(const std::string &Path);

/// The names in a folder, sorted.
Words listFolder(const std::string &Folder);

std::string readAll(int Descriptor);
std::optional<std::string> readFile(const std::string &Path);
bool writeAll(int Descriptor, std::string_view Bytes);

uint64_t fileSize(const std::string &Path);

/// Changes when the file is replaced, without reading it.
std::string fileIdentity(const std::string &Path);

/// FNV-1a in hexadecimal. It detects changes; it resists no attack.
std::string digest(std::string_view Bytes);

} // namespace pydevmap::driver

#endif
