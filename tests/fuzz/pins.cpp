// sources: csrc/decision/Pins.cpp llvm
//
// Any bytes give an error, or pins that keep the promises of Decision.

#include "decision/Pins.h"

using namespace pydevmap;

static void check(llvm::StringRef Bytes) {
  llvm::Expected<Pins> Loaded = Pins::parse(Bytes, "/project/pins.json");
  if (!Loaded) {
    llvm::consumeError(Loaded.takeError());
    return;
  }
  for (const Pin &P : Loaded->all()) {
    const Decision &Answer = P.Made;
    if (Answer.Choice.has_value() == !Answer.Rule.empty() ||
        (!Answer.Choice && !Answer.Rule.back().Bounds.empty()))
      __builtin_trap();
    Loaded->find(*P.Kind, P.Id, "/project/src/a.c", P.Hash);
    Loaded->find(*P.Kind, P.Id, P.File, "");
  }
  Loaded->stale("src/a.c", {"a.c:f#0"});
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  std::string Text(reinterpret_cast<const char *>(Data), Size);
  check(Text);
  // Random bytes rarely get past the outer layers, so also start inside them.
  check(R"([{"id":"a.c:f#0","decision":2,"file":")" + Text + R"("}])");
  check(R"([{"id":"a.c:f#0","rule":[{"decision":2,)" + Text + "}]}]");
  check(R"([{"id":"a.cl:f#0","decision":"cpu"},{"id":"a:f",)" + Text + "}]");
  check(R"([{"id":"a.c:f#0","force":true,"extended_rule":[{"max_demand":)" +
        Text + R"(,"decision":"all"}]}])");
  check(R"([{"id":"a.cl:f#0","kind":"wgsize","decision":)" + Text + "}]");
  return 0;
}
