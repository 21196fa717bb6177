/* These kernels have what the paper's lack: sizes that are set at run time,
   narrow integers, library calls and the DMA. */
#ifndef PYDEVMAP_SHAPE_H
#define PYDEVMAP_SHAPE_H

#include "../kernel.h"
#include <stdint.h>

/* As FILL, for elements of any type. */
#define FILL_ANY(array, low, span)                                             \
  for (unsigned at = 0; at < sizeof(array) / sizeof *(array); at++)            \
  (array)[at] = (low) + (int)(scramble(at + (__LINE__ << 16)) % (span))

#endif
