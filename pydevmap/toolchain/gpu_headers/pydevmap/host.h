// The runtime's common calls, under both prefixes. Host code is only parsed, so a function takes
// any arguments and a constant has any value.
#pragma clang system_header
#include "any_call.h"

#define PYDEVMAP_CALLS(_, p)                                                                       \
  _(p, Malloc) _(p, MallocManaged) _(p, MallocHost) _(p, MallocPitch) _(p, MallocAsync)            \
  _(p, MallocArray) _(p, HostAlloc) _(p, HostMalloc) _(p, HostRegister) _(p, HostUnregister)       \
  _(p, HostGetDevicePointer) _(p, Free) _(p, FreeHost) _(p, HostFree) _(p, FreeAsync)              \
  _(p, FreeArray) _(p, Memcpy) _(p, MemcpyAsync) _(p, Memcpy2D) _(p, Memcpy2DAsync)                \
  _(p, MemcpyPeer) _(p, MemcpyPeerAsync) _(p, MemcpyToSymbol) _(p, MemcpyToSymbolAsync)            \
  _(p, MemcpyFromSymbol) _(p, MemcpyFromSymbolAsync) _(p, MemcpyToArray) _(p, Memcpy2DToArray)     \
  _(p, MemcpyHtoD) _(p, MemcpyDtoH) _(p, MemcpyDtoD) _(p, Memset) _(p, MemsetAsync)                \
  _(p, Memset2D) _(p, MemGetInfo) _(p, MemPrefetchAsync) _(p, MemAdvise) _(p, GetSymbolAddress)    \
  _(p, Init) _(p, SetDevice) _(p, SetDeviceFlags) _(p, GetDevice) _(p, GetDeviceCount)             \
  _(p, GetDeviceProperties) _(p, ChooseDevice) _(p, DeviceGetAttribute) _(p, DeviceSynchronize)    \
  _(p, DeviceReset) _(p, DeviceSetLimit) _(p, DeviceGetLimit) _(p, DeviceSetCacheConfig)           \
  _(p, DeviceCanAccessPeer) _(p, DeviceEnablePeerAccess) _(p, DeviceDisablePeerAccess)             \
  _(p, ThreadSynchronize) _(p, ThreadExit) _(p, DriverGetVersion) _(p, RuntimeGetVersion)          \
  _(p, GetLastError) _(p, PeekAtLastError) _(p, StreamCreate) _(p, StreamCreateWithFlags)          \
  _(p, StreamCreateWithPriority) _(p, StreamDestroy) _(p, StreamSynchronize) _(p, StreamQuery)     \
  _(p, StreamWaitEvent) _(p, StreamAddCallback) _(p, EventCreate) _(p, EventCreateWithFlags)       \
  _(p, EventDestroy) _(p, EventRecord) _(p, EventSynchronize) _(p, EventQuery)                     \
  _(p, EventElapsedTime) _(p, FuncSetCacheConfig) _(p, FuncSetAttribute) _(p, FuncGetAttributes)   \
  _(p, OccupancyMaxPotentialBlockSize) _(p, OccupancyMaxActiveBlocksPerMultiprocessor)             \
  _(p, LaunchCooperativeKernel) _(p, CreateTextureObject) _(p, DestroyTextureObject)               \
  _(p, ProfilerStart) _(p, ProfilerStop) _(p, StreamAttachMemAsync) _(p, LaunchHostFunc)           \
  _(p, DeviceSetSharedMemConfig) _(p, DeviceGetStreamPriorityRange) _(p, Memcpy3D) _(p, Malloc3D)

#define PYDEVMAP_RUNTIME(p)                                                                        \
  typedef enum p##Error {                                                                          \
    p##Success, p##ErrorInvalidValue, p##ErrorMemoryAllocation, p##ErrorOutOfMemory,               \
    p##ErrorNotReady, p##ErrorNoDevice, p##ErrorInvalidDevice, p##ErrorInsufficientDriver,         \
    p##ErrorLaunchFailure, p##ErrorInvalidConfiguration, p##ErrorNotSupported, p##ErrorUnknown,    \
    p##ErrorPeerAccessAlreadyEnabled                                                               \
  } p##Error_t;                                                                                    \
  enum p##MemcpyKind {                                                                             \
    p##MemcpyHostToHost, p##MemcpyHostToDevice, p##MemcpyDeviceToHost, p##MemcpyDeviceToDevice,    \
    p##MemcpyDefault                                                                               \
  };                                                                                               \
  enum {                                                                                           \
    p##StreamDefault, p##StreamNonBlocking, p##EventDefault, p##EventBlockingSync,                 \
    p##EventDisableTiming, p##HostAllocDefault, p##HostAllocMapped, p##HostAllocPortable,          \
    p##HostAllocWriteCombined, p##HostMallocDefault, p##HostMallocMapped, p##HostRegisterDefault,  \
    p##HostRegisterMapped, p##MemAttachGlobal, p##CpuDeviceId, p##DeviceMapHost,                   \
    p##DeviceScheduleBlockingSync, p##FuncCachePreferNone, p##FuncCachePreferShared,               \
    p##FuncCachePreferL1, p##FuncAttributeMaxDynamicSharedMemorySize, p##LimitMallocHeapSize,      \
    p##LimitStackSize, p##DevAttrMultiProcessorCount, p##DevAttrMaxThreadsPerBlock,                \
    p##DevAttrWarpSize, p##DevAttrComputeCapabilityMajor, p##DevAttrComputeCapabilityMinor,        \
    p##DeviceAttributeMultiprocessorCount, p##DeviceAttributeWarpSize, p##ComputeModeProhibited,   \
    p##ResourceTypeLinear, p##ResourceTypeArray, p##ResourceTypePitch2D, p##AddressModeWrap,       \
    p##AddressModeClamp, p##AddressModeBorder, p##FilterModePoint, p##FilterModeLinear,            \
    p##ReadModeElementType, p##ReadModeNormalizedFloat, p##ChannelFormatKindFloat,                 \
    p##DevAttrComputeMode, p##DevAttrClockRate, p##DevAttrIntegrated, p##ComputeModeDefault,       \
    p##DevAttrMaxThreadsPerMultiProcessor, p##DevAttrMaxSharedMemoryPerBlock, p##MemAttachHost,    \
    p##DeviceAttributeMaxThreadsPerMultiProcessor, p##DeviceAttributeMaxThreadsPerBlock,           \
    p##DeviceAttributeMaxSharedMemoryPerBlock, p##DeviceAttributeClockRate, p##MemAttachSingle,    \
    p##MemAdviseSetReadMostly, p##MemAdviseSetPreferredLocation, p##MemAdviseSetAccessedBy,        \
    p##DeviceBlockingSync, p##DeviceScheduleAuto, p##BoundaryModeTrap, p##ArraySurfaceLoadStore,   \
    p##ChannelFormatKindSigned, p##ChannelFormatKindUnsigned                                       \
  };                                                                                               \
  typedef struct p##Array *p##Array_t;                                                             \
  struct p##ChannelFormatDesc { int x, y, z, w, f; };                                              \
  template <class = void, class... A> p##ChannelFormatDesc p##CreateChannelDesc(A...) { return {}; } \
  struct p##ResourceDesc {                                                                         \
    int resType;                                                                                   \
    union {                                                                                        \
      struct {                                                                                     \
        p##Array_t array; void *devPtr; p##ChannelFormatDesc desc;                                 \
        size_t sizeInBytes, width, height, pitchInBytes;                                           \
      } array, linear, pitch2D;                                                                    \
    } res;                                                                                         \
  };                                                                                               \
  struct p##TextureDesc { int addressMode[3], filterMode, readMode, normalizedCoords; };           \
  struct p##FuncAttributes { size_t sharedSizeBytes; int maxThreadsPerBlock, numRegs; };           \
  const char *p##GetErrorString(p##Error_t), *p##GetErrorName(p##Error_t);                         \
  extern "C" {                                                                                     \
  p##Error_t p##ConfigureCall(dim3, dim3, size_t = 0, p##Stream_t = 0);                            \
  p##Error_t __##p##PushCallConfiguration(dim3, dim3, size_t = 0, p##Stream_t = 0);                \
  p##Error_t p##LaunchKernel(const void *, dim3, dim3, void **, size_t = 0, p##Stream_t = 0);      \
  }                                                                                                \
  PYDEVMAP_CALLS(PYDEVMAP_CALL, p)

typedef struct CUstream_st *cudaStream_t, *hipStream_t;
typedef struct CUevent_st *cudaEvent_t, *hipEvent_t;
typedef struct cudaDeviceProp {
  char name[256], gcnArchName[256];
  size_t totalGlobalMem, totalConstMem, sharedMemPerBlock, sharedMemPerMultiprocessor, memPitch,
      textureAlignment;
  int major, minor, multiProcessorCount, warpSize, regsPerBlock, maxThreadsPerBlock,
      maxThreadsPerMultiProcessor, maxThreadsDim[3], maxGridSize[3], clockRate, memoryClockRate,
      memoryBusWidth, l2CacheSize, computeMode, integrated, canMapHostMemory, concurrentKernels,
      managedMemory, unifiedAddressing, deviceOverlap, asyncEngineCount, kernelExecTimeoutEnabled,
      ECCEnabled, cooperativeLaunch, pciBusID, pciDeviceID, pciDomainID;
} hipDeviceProp_t;
PYDEVMAP_RUNTIME(cuda)
PYDEVMAP_RUNTIME(hip)

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(name) name
#define hipLaunchKernelGGL(kernel, grid, block, shared, stream, ...)                               \
  (kernel)<<<(grid), (block), (shared), (stream)>>>(__VA_ARGS__)
