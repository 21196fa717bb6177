// Calls the policy with extreme inputs in a seeded order. It is built with
// sanitizers that trap on any overflow, and returns the line of a broken rule.

#include "machine/cpu/policy.h"

#include <stdio.h>

#define CHECK(Rule)                                                            \
  if (!(Rule))                                                                 \
  return printf("line %d\n", __LINE__), 1

__attribute__((no_sanitize("integer"))) static uint64_t draw(void) {
  static uint64_t State = 1;
  State = State * 6364136223846793005u + 1442695040888963407u;
  return State >> 33;
}

/// Zero, all ones or a power of two, of up to that many bits.
static uint64_t extreme(uint32_t Bits) {
  uint64_t Kind = draw() % 8;
  return Kind == 0   ? 0
         : Kind == 1 ? UINT64_MAX >> (64 - Bits)
                     : (uint64_t)1 << draw() % Bits;
}

int main(void) {
  for (int Program = 0; Program < 1000; ++Program) {
    struct Pool Pool = {.FirstFork = extreme(32), .Spin = extreme(42)};
    struct History Past = {0};
    struct Request Call;
    uint64_t Now = 1 + extreme(62), Time = 0;
    for (int Step = 0; Step < 300; ++Step) {
      // Repeats let the estimates grow as far as they can.
      if (!Step || draw() % 32 == 0) {
        Call = (struct Request){.Work = {extreme(64), extreme(64), extreme(64),
                                         extreme(64), extreme(64), extreme(64)},
                                .Team = most(extreme(draw() % 2 ? 31 : 7), 1),
                                .Pinned = draw() % 4 ? 0 : extreme(32),
                                .KeepsMembers = draw() % 2,
                                .IsGuess = draw() % 2,
                                .CanRecruit = draw() % 2,
                                .IsPolled = draw() % 2};
        Pool.Allowed = most(extreme(draw() % 2 ? 31 : 7), 1);
        Time = extreme(64);
      }
      Now += extreme(draw() % 16 ? 20 : 48);
      uint32_t Threads = choose(&Pool, &Past, &Call, Now).Threads;
      uint32_t Later = reconsider(&Pool, Call, extreme(64), extreme(64),
                                  least(extreme(31), Call.Team), Now);
        CHECK(Threads >= 1 && Threads <= least(Call.Team, Pool.Allowed));
        CHECK(Later >= 1 && Later <= least(Call.Team, Pool.Allowed));
        CHECK(!Call.Pinned || most(Threads, Later) <= Call.Pinned);
      CHECK(first_wait(&Pool, Now) < (uint64_t)1 << 40);
      if (Threads == 1) {
        note_alone(&Pool, &Past, &Call, Time);
        if (Later > 1 && draw() % 8 == 0)
          note_recruits(&Past, &Call, extreme(64));
      } else {
        note_survey(&Pool, &Past, &Call, Threads,
                    (struct Survey){Time, extreme(64), extreme(64)}, Now);
        note_fork(&Pool, Threads, Now);
      }
      if (draw() % 16 == 0)
        note_waiting(&Pool.Load, Threads, extreme(58), extreme(28), Now);
      if (draw() % 16 == 0)
        note_tasks(&Pool.Load, extreme(32), Pool.Allowed, draw() % 2, Now);
    }
  }
}
