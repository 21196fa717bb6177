//===- Knobs.cpp - The list of knobs --------------------------------------===//

#include "decision/Knob.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace pydevmap {

const Knob *deviceKnob(), *workGroupKnob(), *threadsKnob(), *scheduleKnob();

ArrayRef<const Knob *> knobs() {
  static const Knob *const All[] = {deviceKnob(), workGroupKnob(),
                                    threadsKnob(), scheduleKnob()};
  return All;
}

const Knob *findKnob(StringRef Name) {
  auto Found = find_if(knobs(), [&](const Knob *K) { return K->Name == Name; });
  return Found == knobs().end() ? nullptr : *Found;
}

const Knob &mainKnob(const Description &K) {
  return **find_if(knobs(), [&](const Knob *Each) { return Each->accepts(K); });
}

std::string knobNames() {
  std::vector<std::string> Names;
  for (const Knob *K : knobs())
    Names.push_back('"' + K->Name.str() + '"');
  return join(Names, " or ");
}

} // namespace pydevmap
