//===- CompareSides.cpp - Give the wrapper's command to the comparison ----===//

#include "CompareSides.h"
#include "Options.h"
#include "driver/RecordChannel.h"
#include "openmp/target/DeviceCode.h"

#include "llvm/IR/Module.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace pydevmap {

static CompileCommand commandOfWrapper() {
  std::string Channel = driver::findChannel(driver::CommandChannelName);
  auto Sent = MemoryBuffer::getFileAsStream(Channel);
  if (!Sent)
    return {};
  SmallVector<StringRef> Fields;
  (*Sent)->getBuffer().split(Fields, '\0');
  unsigned Count;
  if (Fields.front().getAsInteger(10, Count) || Count >= Fields.size() - 1)
    return {};
  auto First = Fields.begin() + 1;
  return {{First, First + Count}, {First + Count, Fields.end() - 1}};
}

void compareSides(const Module &M, MutableArrayRef<Kernel> Kernels) {
  refuseOtherDeviceCode(Kernels, commandOfWrapper(), [&](StringRef Input) {
    return recordedName(Input) == M.getSourceFileName();
  });
}

} // namespace pydevmap
