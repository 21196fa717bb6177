//===- DeviceVariants.h - Source that gives the device other code ---------===//
//
// The host's IR shows nothing of a variant or an #ifdef that only the device's
// compile selects, so the source text is searched for them.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_SAFETY_DEVICEVARIANTS_H
#define PYDEVMAP_SAFETY_DEVICEVARIANTS_H

#include "llvm/ADT/StringMap.h"

#include <optional>
#include <string>
#include <vector>

namespace pydevmap {

class DeviceVariants {
public:
  struct Mention {
    std::string Word, File;
    unsigned Line;
  };

  /// The first in File, or in a header that it includes by a relative path.
  std::optional<Mention> findIn(llvm::StringRef File);

private:
  struct Contents {
    std::optional<Mention> First;
    std::vector<std::string> Headers;
  };

  static Contents search(llvm::StringRef File);

  /// By real path. Each holds what one file says, without its headers.
  llvm::StringMap<Contents> Searched;
};

} // namespace pydevmap

#endif
