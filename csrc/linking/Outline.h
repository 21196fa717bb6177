//===- Outline.h - A program's summaries as text, and what they add up to -===//
//
// runtime/linked.c decides while the program runs. These lines say the same
// beforehand, and why, for `pydevmap report` and the wrapper's warnings. They
// are in a section that `strip` removes. This folder uses no LLVM.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_LINKING_OUTLINE_H
#define PYDEVMAP_LINKING_OUTLINE_H

#include "linking/Obstacle.h"

#include <optional>
#include <string_view>

namespace pydevmap {

/// Tools strip what starts with .debug, but only parse what starts with
/// .debug_. Outlines and decision records both go there.
inline constexpr char StrippedSection[] = ".debug.pydevmap";

/// A function that other files can call, or a region that calls other files.
struct Outline {
  struct Call {
    std::string Symbol, Name;
    unsigned Forbidden;
  };
  enum Role { OfFunction, OfRegion, OfPinnedRegion };

  Role Is = OfFunction;
  /// A function's symbol, or a region's id.
  std::string Name;
  /// A region's, to tell equal ids apart.
  std::string Hash;
  unsigned Traits = 0;
  Obstacles Kinds = 0;
  /// That of the first obstacle, with its place.
  std::string Cause;
  std::vector<Call> Calls;

  /// One line of ASCII that needs no escaping in assembly.
  std::string encode() const;
  static std::optional<Outline> decode(std::string_view Line);
};

/// A region that its program's other files keep as it was written.
struct LinkRefusal {
  std::string Id, Hash;
  bool IsPinned;
  Obstacles Kinds;
  /// Callee is the region's own call that leads to the cause.
  std::string Cause, Remedy, Callee;
};

/// Linked is the contents of a program or a shared library.
std::vector<LinkRefusal> findLinkRefusals(std::string_view Linked);

/// Whether a file that starts so is a program or a shared library.
bool isLinked(std::string_view Start);

} // namespace pydevmap

#endif
