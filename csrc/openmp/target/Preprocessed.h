//===- Preprocessed.h - Compare what the host and a device see of a file --===//
//
// The user's code must be the same, token for token. System headers always
// differ somewhere, so there a declaration counts only if the user's code can
// reach it by name. The functions and classes of clang's own headers and of the
// C++ library are taken to do the same on both sides, as their standards ask.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_OPENMP_TARGET_PREPROCESSED_H
#define PYDEVMAP_OPENMP_TARGET_PREPROCESSED_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>
#include <vector>

namespace pydevmap {

struct Difference {
  /// A clause, such as "the two compiles see different source".
  std::string What;
  /// Empty and 0 where the text gives no place.
  std::string File = {};
  unsigned Line = 0;
};

/// A preprocessor's output, cut into top-level declarations.
class Preprocessed {
public:
  /// Text must outlive this. OwnHeaders is clang's resource folder.
  Preprocessed(llvm::StringRef Text, llvm::StringRef OwnHeaders);

  /// Whether it has any target directive.
  bool offloads() const { return Offloads; }

  /// The first thing by which Device may compile to other code than this.
  /// Where the processors differ, so may long double.
  std::optional<Difference> compare(const Preprocessed &Device,
                                    bool SameProcessor) const;

  enum class Origin {
    /// What clang's wrappers for a GPU add, directly or not.
    Wrapper,
    /// Clang's other headers, and the C++ library.
    Standard,
    System,
    User
  };

  struct Token {
    llvm::StringRef Text, File;
    unsigned Line;
    Origin From;
    bool InDirective;
  };

  struct Declaration {
    std::vector<Token> Tokens;
    Origin From = Origin::Wrapper;
  };

private:
  void noteDirectives(const std::vector<Token> &Tokens);
  void keep(Declaration Read);

  std::vector<Token> Own;
  std::vector<Declaration> System;
  /// The first directive that chooses code by the device.
  std::optional<Difference> Variant;
  bool Offloads = false;
};

} // namespace pydevmap

#endif
