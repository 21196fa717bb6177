//===- Plane.h - The values of one quantity over a grid of sizes ----------===//

#ifndef PYDEVMAP_MODEL_PLANE_H
#define PYDEVMAP_MODEL_PLANE_H

#include <cstddef>
#include <vector>

namespace pydevmap {

/// Values in row-major order. Along an axis on which the quantity does not
/// depend, the length is 1.
template <typename T> struct Plane {
  size_t Rows = 1, Columns = 1;
  std::vector<T> Data;

  const T *row(size_t Row) const {
    return Data.data() + (Rows > 1 ? Row * Columns : 0);
  }
};

} // namespace pydevmap

#endif
