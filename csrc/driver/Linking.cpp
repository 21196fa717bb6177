//===- Linking.cpp - What only the link shows of a region's callees -------===//

#include "driver/Linking.h"
#include "linking/Outline.h"
#include "runtime/summary.h"

#include <cstdio>

namespace pydevmap::driver {

Words hideWrappedSummaries(const Words &ForLinker) {
  Words Flags;
  for (size_t N = 0; N < ForLinker.size(); ++N) {
    std::string Word = ForLinker[N].substr(startsWith(ForLinker[N], "--"));
    if (Word == "-wrap" && N + 1 < ForLinker.size())
      Word += '=' + ForLinker[N + 1];
    if (startsWith(Word, "-wrap="))
      Flags.push_back("-Wl,--wrap=" PYDEVMAP_SUMMARY_PREFIX +
                      Word.substr(Word.find('=') + 1));
  }
  return Flags;
}

void warnOfIdlePins(const std::string &Linked) {
  std::string Contents =
      isRegularFile(Linked) ? readFile(Linked).value_or("") : "";
  if (isLinked(Contents))
    for (const LinkRefusal &Each : findLinkRefusals(Contents))
      if (Each.IsPinned)
        std::fprintf(
            stderr, "warning: pydevmap: the pin for %s has no effect: %s; %s\n",
            Each.Id.c_str(), Each.Cause.c_str(), Each.Remedy.c_str());
}

} // namespace pydevmap::driver
