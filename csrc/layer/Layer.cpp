//===- Layer.cpp - The entry points of the OpenCL layer -------------------===//
//
//   pydevmap measure -o TABLE -- PROGRAM    names this library in OPENCL_LAYERS
//
//===----------------------------------------------------------------------===//

#include "layer/Layer.h"

#include <CL/cl_layer.h>

#include <algorithm>
#include <cstring>
#include <dlfcn.h>
#include <pthread.h>

namespace pydevmap::layer {

cl_icd_dispatch Next;

/// Never destroyed: the program's destructors may still call OpenCL.
static State *Current;

State &state() { return *Current; }

/// A process may hold several loaders, and they share the first one's table.
static cl_int start(void *InLoader, cl_uint Entries,
                    const cl_icd_dispatch *Target, cl_uint *OwnEntries,
                    const cl_icd_dispatch **Own) {
  static cl_icd_dispatch Table;
  static cl_uint Filled;
  static std::once_flag Once;
  if (!Target || !OwnEntries || !Own)
    return CL_INVALID_VALUE;
  auto Fill = [&] {
    Current = new State;
    // A child must not share the files, nor wait for a thread that it lacks.
    pthread_atfork(nullptr, nullptr,
                   [] { quietly([] { Current = new State; }); });
    // Next must stay valid, even if the program closes that loader.
    if (Dl_info Loader; dladdr(InLoader, &Loader))
      dlopen(Loader.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    Filled = std::min<size_t>(Entries, sizeof(Next) / sizeof(void *));
    std::memcpy(&Next, Target, Filled * sizeof(void *));
    Table = Next;
    if (journalFolder())
      for (auto Hook : {hookSteering, hookQueues, hookCopies, hookLaunches})
        Hook(Table);
  };
  quietly([&] { std::call_once(Once, Fill); });
  *OwnEntries = std::min(Entries, Filled);
  *Own = &Table;
  return Filled ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

} // namespace pydevmap::layer

#define EXPORTED extern "C" __attribute__((visibility("default")))

EXPORTED cl_int clGetLayerInfo(cl_layer_info Name, size_t Size, void *Value,
                               size_t *Needed) {
  const cl_layer_api_version Version = CL_LAYER_API_VERSION_100;
  if (Name != CL_LAYER_API_VERSION || (Value && Size < sizeof(Version)))
    return CL_INVALID_VALUE;
  if (Value)
    std::memcpy(Value, &Version, sizeof(Version));
  if (Needed)
    *Needed = sizeof(Version);
  return CL_SUCCESS;
}

EXPORTED cl_int clInitLayer(cl_uint Entries, const cl_icd_dispatch *Target,
                            cl_uint *OwnEntries, const cl_icd_dispatch **Own) {
  return pydevmap::layer::start(__builtin_return_address(0), Entries, Target,
                                OwnEntries, Own);
}

// Newer loaders, such as the one in pyopencl's wheels, want these two instead.
EXPORTED cl_int clInitLayerWithProperties(cl_uint Entries,
                                          const cl_icd_dispatch *Target,
                                          cl_uint *OwnEntries,
                                          const cl_icd_dispatch **Own,
                                          const cl_ulong *) {
  return pydevmap::layer::start(__builtin_return_address(0), Entries, Target,
                                OwnEntries, Own);
}

EXPORTED cl_int clDeinitLayer() { return CL_SUCCESS; }
