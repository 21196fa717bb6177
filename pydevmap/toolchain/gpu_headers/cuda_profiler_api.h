#include <pydevmap/gpu.h>
