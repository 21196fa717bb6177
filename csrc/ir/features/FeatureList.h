//===- FeatureList.h - The features' names and version --------------------===//

#ifndef PYDEVMAP_IR_FEATURES_FEATURELIST_H
#define PYDEVMAP_IR_FEATURES_FEATURELIST_H

#include "decision/Facts.h"

#include "llvm/ADT/StringRef.h"

namespace pydevmap {

/// Users' models and tables hold features, so a released feature keeps its
/// value for good (tests/release holds it to that). A better reading goes under
/// a new name, and raises this number so that an older pydevmap refuses models
/// and tables that may need it.
inline constexpr unsigned FeatureVersion = 4;

enum class Feature {
#define FEATURE(Id, ...) Id,
#include "ir/features/Features.def"
};

struct FeatureInfo {
  const char *Name, *Of, *Type, *Meaning;
};

inline constexpr FeatureInfo FeatureList[] = {
#define FEATURE(Id, ...) {__VA_ARGS__},
#include "ir/features/Features.def"
};

/// Takes only declared features.
struct FeatureValues {
  double &operator[](Feature F) { return ByName[FeatureList[int(F)].Name]; }

  double &member(Feature Family, llvm::StringRef Member) {
    llvm::StringRef Name = FeatureList[int(Family)].Name;
    return ByName[Name.take_front(Name.rfind('_') + 1).str() + Member.str()];
  }

  FeatureMap ByName;
};

} // namespace pydevmap

#endif
