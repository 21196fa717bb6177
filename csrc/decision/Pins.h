//===- Pins.h - Decisions that a person has fixed in a JSON file ----------===//

#ifndef PYDEVMAP_DECISION_PINS_H
#define PYDEVMAP_DECISION_PINS_H

#include "decision/Decision.h"
#include "decision/Knob.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace pydevmap {

struct Pin {
  /// File and Hash may be empty. They only tell equal ids apart.
  std::string Id, File, Hash;
  const Knob *Kind = nullptr;
  /// Its position in the file's list, from 0.
  size_t Position = 0;
  /// The programmer vouches for the kernel.
  bool Force = false;
  /// Never abstained as a whole, though a step of its rule may be.
  Decision Made;
};

class Pins {
public:
  /// Errors read "PATH: cause".
  static llvm::Expected<Pins> load(llvm::StringRef Path);
  static llvm::Expected<Pins> parse(llvm::StringRef Bytes,
                                    llvm::StringRef Path);

  /// The pin that fits a kernel most closely, or null. A pin outlives edits to
  /// its kernel: the hash only chooses among pins that disagree.
  const Pin *find(const Knob &Kind, llvm::StringRef Id, llvm::StringRef File,
                  llvm::StringRef Hash) const;

  /// A complete warning for each pin of SourceFile that names none of its ids.
  std::vector<std::string> stale(llvm::StringRef SourceFile,
                                 llvm::ArrayRef<std::string> IdsPresent) const;

  /// Whether the default model decides where no pin does.
  bool defersToModel() const { return DefersToModel; }

  /// Sorted by id.
  llvm::ArrayRef<Pin> all() const { return Entries; }

  /// The file's JSON in UTF-8, so that Python can rewrite it.
  const std::string &text() const { return Text; }

private:
  std::string Path, Text;
  std::vector<Pin> Entries;
  bool DefersToModel = false;
};

} // namespace pydevmap

#endif
