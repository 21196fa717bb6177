//===- Unseen.cpp - A file's kernels that this compile has no IR for ------===//

#include "Unseen.h"
#include "decision/Knob.h"
#include "driver/RecordChannel.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace pydevmap {

bool addUnseenIds(const Module &M, const Pins &Pinned,
                  std::vector<std::string> &Ids) {
  StringRef File = sys::path::filename(M.getSourceFileName());
  Triple Target(M.getTargetTriple());
  if (Target.isNVPTX() || Target.isAMDGPU()) {
    for (const Pin &P : Pinned.all())
      if (P.Kind == findKnob("threads"))
        Ids.push_back(P.Id);
  } else if (File.ends_with(".cu") || File.ends_with(".hip") ||
             !driver::findRecordChannel().empty()) {
    return false;
  }
  const Regex Declared("void[[:space:]]+([[:alnum:]_]+)");
  for (const GlobalVariable &Variable : M.globals()) {
    auto *Data = dyn_cast_or_null<ConstantDataArray>(
        Variable.hasInitializer() ? Variable.getInitializer() : nullptr);
    StringRef Text = Data && Data->isString() ? Data->getAsString() : "";
    SmallVector<StringRef, 2> Match;
    while (!(Text = Text.split("kernel").second).empty() &&
           Declared.match(Text, &Match))
      Ids.push_back((File + ":" + Match[1] + "#0").str());
  }
  return true;
}

} // namespace pydevmap
