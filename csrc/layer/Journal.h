//===- Journal.h - The files in which one process reports its launches ----===//
//
// pydevmap/measure/opencl/journal.py reads them. Tallies are mapped, so that
// they need no exit handler and outlive a process that skips those.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_LAYER_JOURNAL_H
#define PYDEVMAP_LAYER_JOURNAL_H

#include <cstdint>
#include <string>
#include <unordered_map>

namespace pydevmap::layer {

/// The numbers of texts. 0 is the empty text.
struct Origin {
  uint64_t Name, Source, Options, Folder;
};

/// The launches of one kernel at one size.
struct Tally {
  Origin Kernel;
  /// The first launch's, as the program gave them. Local is 0 if it gave none.
  uint64_t Axes, Global[3], Local[3], LargestBuffer;
  /// Regrouped counts the launches that ran with another work-group size.
  uint64_t Launches, Regrouped, Items, Bytes;
  /// The first timed launch is kept apart: it pays for loading the code.
  uint64_t Timed, FirstNanoseconds, LaterNanoseconds, CopyNanoseconds;
};

/// The folder that `pydevmap measure` gave, or null.
const char *journalFolder();

/// Throws where the files cannot be written.
class Journal {
public:
  uint64_t numberOf(const std::string &Text);
  Tally &newTally();
  void write(const char *File, const std::string &Bytes);

private:
  int open(const char *File, int Flags);

  std::string Folder;
  std::unordered_map<std::string, uint64_t> Texts{{"", 0}};
  Tally *Chunk = nullptr;
  size_t Tallies = 0;
  bool Broken = false;
};

} // namespace pydevmap::layer

#endif
