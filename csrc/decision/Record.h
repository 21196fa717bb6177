//===- Record.h - A decision as it travels inside compiler output ---------===//
//
// docs/decisions.md describes the format; pydevmap/decisions/records.py reads
// it.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_DECISION_RECORD_H
#define PYDEVMAP_DECISION_RECORD_H

#include "decision/Decision.h"
#include "knobs/Knob.h"

namespace pydevmap {

inline constexpr char RecordPrefix[] = "pydevmap-record:1:";

/// A decision belongs to a kernel and a knob.
struct Record {
  Kernel *About;
  const Knob *Kind;
  /// Empty where there was no model to ask.
  std::string Model;
  Decision Made;
  bool Applied = false;
};

/// One line of ASCII that needs no escaping in IR, assembly or a comment.
std::string encodeRecord(const Record &R);

/// A sentence for a remark.
std::string describe(const Record &R);

} // namespace pydevmap

#endif
