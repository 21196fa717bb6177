#include <pydevmap/gpu.h>
extern "C" cudaError_t cudaProfilerStart(), cudaProfilerStop();
