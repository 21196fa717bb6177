//===- map_types.h - What libomptarget is told about each mapped item -----===//

#ifndef PYDEVMAP_RUNTIME_MAP_TYPES_H
#define PYDEVMAP_RUNTIME_MAP_TYPES_H

enum {
  MapTo = 0x1,
  MapFrom = 0x2,
  /// Copied even where it is present.
  MapAlways = 0x4,
  MapDelete = 0x8,
  /// The item is what a pointer points to, and the base is that pointer.
  MapPointee = 0x10,
  /// The kernel's next parameter.
  MapParameter = 0x20,
  MapPrivate = 0x80,
  /// Passed by value.
  MapLiteral = 0x100,
  /// No clause names it.
  MapImplicit = 0x200,
  /// Gets a copy even where memory is shared.
  MapClose = 0x400,
  MapPresent = 0x1000,
  /// Moves no data, and only sets the device's copy of a pointer.
  MapAttach = 0x4000,
  /// The bits from here on name the structure that the item is a member of.
  MapMemberShift = 48
};

#endif
