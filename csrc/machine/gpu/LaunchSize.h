//===- LaunchSize.h - A launch's items and work, from what is known -------===//

#ifndef PYDEVMAP_MACHINE_GPU_LAUNCHSIZE_H
#define PYDEVMAP_MACHINE_GPU_LAUNCHSIZE_H

#include "decision/Facts.h"

#include "llvm/ADT/StringRef.h"

#include <optional>

namespace pydevmap {

/// \p Otherwise also stands in for a value that no reading could have.
double featureOr(const FeatureMap &Features, llvm::StringRef Name,
                 double Otherwise = 0);

/// Whether the features are those of a loop, and not of a grid's kernel.
bool isRegion(const FeatureMap &Features);

/// The operations of one item, at least 1.
double workOfItem(const FeatureMap &Features);

struct LaunchSize {
  double Items, Work, Transfer;
};

/// The device, "cpu" or "gpu", that no usual machine runs such a launch on
/// fastest, or nothing.
llvm::StringRef ruledOut(LaunchSize Size);

/// Takes every run-time bound of the kernel to be one side of a line, square or
/// cube of data that fills the bytes copied.
class LaunchSizer {
public:
  /// "iterations" and "demand", where known, replace the estimates.
  LaunchSizer(const FeatureMap &Features, const Sizes &Known);

  LaunchSize at(double Transfer) const;

private:
  double Axes, Rank, ElementBytes, Growth, NominalWork;
  std::optional<double> Items, Work;
};

} // namespace pydevmap

#endif
