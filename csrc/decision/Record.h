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
#include "openmp/safety/Refusal.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"

namespace pydevmap {

class Model;

inline constexpr char RecordPrefix[] = "pydevmap-record:1:";

/// A decision belongs to a kernel and a knob.
struct Record {
  Kernel *About;
  const Knob *Kind;
  /// Empty where there was no model to ask.
  std::string Model;
  Decision Made;
  /// "annotate", "apply" or "measure".
  llvm::StringRef Mode;
  Trust Trusts = Trust::Shown;
  /// The sizes that the model reads; none for a pin.
  llvm::StringSet<> ReadsSizes = {};
  std::optional<Refusal> Refused = {};
  /// More fields, from the knob.
  llvm::json::Object Details = {};
  bool Applied = false;
  /// The model's last choice; empty for a pin.
  std::string LastChoice = {};
  /// The model of this kind, if there is one, even where a pin decided.
  const pydevmap::Model *Asked = nullptr;
};

/// One line of ASCII that needs no escaping in IR, assembly or a comment.
std::string encodeRecord(const Record &R);

/// A sentence for a remark.
std::string describe(const Record &R);

} // namespace pydevmap

#endif
