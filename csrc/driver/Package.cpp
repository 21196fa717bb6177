//===- Package.cpp - The installed Python package, with plugins and models ===//

#include "driver/Package.h"

#include <algorithm>
#include <cstdlib>

namespace pydevmap::driver {

static constexpr std::string_view PluginPrefix = "pydevmap-llvm";
static constexpr const char *ModelSuffixes[] = {".safetensors", ".json"};

Package Package::locate() {
  std::string Self = realPath("/proc/self/exe");
  std::string Prefix = parentFolder(parentFolder(Self));
  const std::string Candidates[] = {
      Prefix,
#ifdef PYDEVMAP_CHECKOUT
      PYDEVMAP_CHECKOUT,
#endif
      Prefix + "/lib/" PYDEVMAP_PYTHON "/site-packages/pydevmap",
      Prefix + "/lib64/" PYDEVMAP_PYTHON "/site-packages/pydevmap",
      Prefix + "/lib/" PYDEVMAP_PYTHON "/dist-packages/pydevmap",
      Prefix + "/lib/python3/dist-packages/pydevmap",
      Prefix + "/pydevmap"};
  Package Result;
  for (const std::string &Candidate : Candidates) {
    Result.Folder = Candidate;
    if (isRegularFile(Result.majorsFile()))
      return Result;
  }
  throw Failure("cannot find the pydevmap package from " + Self +
                "; link to the installed wrapper instead of copying it");
}

std::vector<unsigned> Package::majors() const {
  std::vector<unsigned> Majors;
  for (const std::string &Name : listFolder(Folder + "/lib"))
    if (startsWith(Name, PluginPrefix) && endsWith(Name, ".so"))
      Majors.push_back(std::atoi(Name.c_str() + PluginPrefix.size()));
  std::sort(Majors.begin(), Majors.end(), [](unsigned A, unsigned B) {
    return std::pair(A == PYDEVMAP_DEFAULT_MAJOR, A) >
           std::pair(B == PYDEVMAP_DEFAULT_MAJOR, B);
  });
  return Majors;
}

bool Package::supports(unsigned Major) const {
  std::string Listed = ' ' + readFile(majorsFile()).value_or("");
  std::replace(Listed.begin(), Listed.end(), '\n', ' ');
  return contains(Listed, ' ' + std::to_string(Major) + ' ');
}

Words Package::toolNames(const std::string &Tool, unsigned Major) const {
  std::string Number = std::to_string(Major);
  Words Names = {Tool + '-' + Number,
                 "/usr/lib/llvm-" + Number + "/bin/" + Tool};
  if (auto Tools = readFile(Folder + "/lib/llvm" + Number + "-tools.txt"))
    Names.push_back(Tools->substr(0, Tools->find('\n')) + '/' + Tool);
  return Names;
}

std::string Package::plugin(unsigned Major) const {
  return Folder + "/lib/" + std::string(PluginPrefix) + std::to_string(Major) +
         ".so";
}

Words Package::shippedModels() const {
  Words Names;
  for (const std::string &Name : listFolder(Folder + "/shipped"))
    for (std::string_view Suffix : ModelSuffixes)
      if (endsWith(Name, Suffix))
        Names.push_back(Name.substr(0, Name.size() - Suffix.size()));
  return Names;
}

std::string Package::shippedModel(const std::string &Name) const {
  for (const char *Suffix : ModelSuffixes)
    if (std::string Path = Folder + "/shipped/" + Name + Suffix;
        isRegularFile(Path))
      return Path;
  return "";
}

} // namespace pydevmap::driver
