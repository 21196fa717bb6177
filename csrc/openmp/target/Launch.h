//===- Launch.h - What the host passes when it starts a target construct --===//
//
// Clang fills arrays on the stack, calls __tgt_target_kernel, and calls the
// construct's host version if that fails. This reads the unoptimised form.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_OPENMP_TARGET_LAUNCH_H
#define PYDEVMAP_OPENMP_TARGET_LAUNCH_H

#include "runtime/map_types.h"

#include "llvm/IR/InstrTypes.h"

#include <optional>

namespace pydevmap {

inline constexpr llvm::StringLiteral LaunchCall = "__tgt_target_kernel";
enum LaunchOperand {
  LaunchLocation = 0,
  LaunchDevice = 1,
  LaunchRegion = 4,
  LaunchArguments = 5
};

struct MappedItem {
  uint64_t Type;
  llvm::Value *Base, *Start, *Size;
  /// Empty where it is set at run time.
  std::optional<uint64_t> Bytes;
  /// Such as "x[0:n]"; empty without debug information.
  llvm::StringRef Name;

  bool has(uint64_t Flag) const { return Type & Flag; }
  bool isMember() const { return Type >> MapMemberShift; }
  /// Once for each direction.
  unsigned copies() const {
    return has(MapLiteral) ? 0 : has(MapTo) + has(MapFrom);
  }
  /// A few scalars do not count.
  bool copiesArray() const { return copies() && (!Bytes || *Bytes > 64); }
};

/// What a call for `target data`, `enter data` or `exit data` maps.
std::vector<MappedItem> itemsOfDirective(llvm::CallBase &Call);

struct Launch {
  /// Empty if Call is no launch, or the module has no host version.
  static std::optional<Launch> at(llvm::CallBase &Call);
  /// That of a construct which `at` has found.
  static Launch of(llvm::Function &HostVersion);

  /// The bytes copied in and out, where the code fixes them.
  std::optional<uint64_t> transfer() const;

  /// The directive's line, which clang puts in the host version's name.
  std::optional<unsigned> line() const;

  llvm::CallBase *Call;
  llvm::Function *HostVersion;
  /// The call of the host version that follows a failure. Null, with no items,
  /// where the launch does not have clang's own form.
  llvm::CallBase *Fallback = nullptr;
  std::vector<MappedItem> Items = {};
  bool HasMapper = false;
};

/// The body that I starts as a league of teams or as a parallel region.
llvm::Function *forkedBy(const llvm::Instruction &I);

/// With debug information, an outlined function only calls a second one.
llvm::Function &codeOf(llvm::Function &Outlined);

/// The call with which a host version starts its teams, or null.
llvm::CallBase *teamsOf(llvm::Function &HostVersion);

} // namespace pydevmap

#endif
