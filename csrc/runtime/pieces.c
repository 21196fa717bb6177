//===- pieces.c - Even out the shares of a plain loop ---------------------===//
//
// Any team gives a plain loop's result. So it runs as a team with one member
// for each piece, and those need no stacks, since each ends before the next
// begins.
//
//===----------------------------------------------------------------------===//

#include "replay.h"
#include "system.h"

/// A share's pieces that no thread has taken: the first in the low half of the
/// word, and the end in the high half. Its owner takes from the front.
static bool take_piece(uint64_t *Left, bool IsOwn, int32_t *Piece) {
  uint64_t Seen = __atomic_load_n(Left, __ATOMIC_RELAXED);
  do {
    if ((uint32_t)Seen == Seen >> 32)
      return false;
    *Piece = IsOwn ? (uint32_t)Seen : (Seen >> 32) - 1;
  } while (!__atomic_compare_exchange_n(
      Left, &Seen, IsOwn ? Seen + 1 : Seen - ((uint64_t)1 << 32), true,
      __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  return true;
}

/// Returns early if the call began alone and has been given threads.
static void run_pieces(struct Team *Team, int32_t Thread, uint32_t Number,
                       bool HasPeers) {
  struct Carrier Carrier = {
      .Team = Team, .Thread = Thread, .HasPeers = HasPeers};
  struct Member Self = {.Carrier = &Carrier}, *Outer = Current;
  uint64_t OwnEnded = 0;
  Current = &Self;
  for (uint32_t Way = 0; Way < Team->Shares && HasPeers == (Team->Recruits > 1);
       ++Way) {
    uint64_t *Left =
        &Team->Quarters->Members[(Number + Way) % Team->Shares].PiecesLeft;
    while (take_piece(Left, !Way, &Self.Id)) {
      Team->Body(&Carrier.Thread, &Self.Id, Team->Captures);
      if (!HasPeers && (Team->Recruits = threads_to_recruit(Team, 0, 1)) > 1)
        break;
    }
    if (!Way && Team->IsSurveyed)
      OwnEnded = machine_cycles();
  }
  Current = Outer;
  if (HasPeers && Team->IsSurveyed)
    __atomic_fetch_add(&Team->Moved, machine_cycles() - OwnEnded,
                       __ATOMIC_RELAXED);
}

static void share_pieces(int32_t *Thread, int32_t *Number, struct Team *Team) {
  uint64_t Start = begin_part(Team, *Number);
  run_pieces(Team, *Thread, *Number, true);
  add_part(Team, Start);
}

static bool run_evened(struct Team *Team, uint32_t Threads, uint32_t Pieces) {
  int32_t *Errno = __errno_location(), Before = *Errno,
          Thread = __kmpc_global_thread_num(Team->Location);
  Team->Quarters = would_get_team(Team->Size) ? take_quarters(Team->Shares) : 0;
  *Errno = Before;
  if (!Team->Quarters)
    return false;
  for (uint64_t Share = 0; Share < Team->Shares; ++Share)
    Team->Quarters->Members[Share].PiecesLeft =
        Pieces * Share / Team->Shares | Pieces * (Share + 1) / Team->Shares
                                            << 32;
  Team->Size = Pieces;
  Team->Recruits = Threads;
  if (Threads == 1)
    run_pieces(Team, Thread, 0, false);
  if (Team->Recruits > 1) {
    __kmpc_push_num_threads(Team->Location, Thread, Team->Recruits);
    __kmpc_fork_call(Team->Location, 1, share_pieces, Team);
  }
  give_back_quarters(Team->Quarters);
  return true;
}
