//===- Record.h - A decision as it travels inside compiler output ---------===//
//
// docs/decisions.md describes the format; pydevmap/emit/records.py reads it.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_MODEL_RECORD_H
#define PYDEVMAP_MODEL_RECORD_H

#include "ir/Kernel.h"
#include "model/Verdict.h"

namespace pydevmap {

inline constexpr char RecordPrefix[] = "pydevmap-record:1:";

struct Decision {
  Kernel *About;
  /// Empty where there was no model to ask.
  std::string Model;
  Verdict Answer;
  bool Applied = false;
};

/// One line of ASCII that needs no escaping in IR, assembly or a comment.
std::string encodeRecord(const Decision &D);

/// A sentence for a remark.
std::string describe(const Decision &D);

} // namespace pydevmap

#endif
