//===- markers.h - What one file tells the rest of its program ------------===//
//
// A file defines one of these symbols if its code does what the symbol says.
// The run-time code refers to them weakly, so the linker gives the answer.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_RUNTIME_MARKERS_H
#define PYDEVMAP_RUNTIME_MARKERS_H

/// It reads the floating-point flags.
#define MARKER_READS_FLAGS pydevmap_reads_flags

/// It counts on what the real worker threads hold, or changes how the OpenMP
/// runtime or the C library works. Then only forced pins change a region.
#define MARKER_NEEDS_THREADS pydevmap_needs_threads

#define MARKER_QUOTE(Symbol) #Symbol
#define MARKER_NAME(Marker) MARKER_QUOTE(Marker)

#endif
