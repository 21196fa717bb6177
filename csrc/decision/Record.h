//===- Record.h - A decision as it travels inside compiler output ---------===//
//
// docs/decisions.md describes the format; pydevmap/decisions/records.py reads
// it.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_DECISION_RECORD_H
#define PYDEVMAP_DECISION_RECORD_H

#include "decision/Decision.h"
#include "ir/Kernel.h"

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
