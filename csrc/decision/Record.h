//===- Record.h - A decision as it travels inside compiler output ---------===//
//
// docs/decisions.md describes the format; pydevmap/decisions/records.py reads
// it.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_DECISION_RECORD_H
#define PYDEVMAP_DECISION_RECORD_H

#include "decision/Decision.h"
#include "decision/Knob.h"
#include "decision/Refusal.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"

namespace pydevmap {

class Model;

inline constexpr char RecordPrefix[] = "pydevmap-record:1:";

enum class Mode { Annotate, Apply, Measure };

/// A decision belongs to a kernel and a knob.
struct Record {
  const Description *About;
  const Knob *Kind;
  /// Empty where there was no model to ask.
  std::string Model;
  Decision Made;
  /// Empty outside a build.
  std::optional<Mode> Action;
  Trust Trusts = Trust::Shown;
  /// The sizes that the model reads; none for a pin.
  llvm::StringSet<> ReadsSizes = {};
  std::optional<Refusal> Refused = {};
  /// More fields, from the knob.
  llvm::json::Object Details = {};
  bool Applied = false;
  /// The model of this kind, if there is one, even where a pin decided.
  const pydevmap::Model *Asked = nullptr;
  /// Whether that model decides where no pin does.
  bool HasModel = false;
};

std::string toJson(const Record &R);

/// One line of ASCII that needs no escaping in IR, assembly or a comment.
std::string encodeRecord(const Record &R);

/// A sentence for a remark.
std::string describe(const Record &R);

} // namespace pydevmap

#endif
