// An OpenCL layer that gives PoCL's devices the traits that TRAITS lists.
// `gpus` makes both GPUs. The others are those of the device "basic" alone.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdlib.h>
#include <string.h>

static cl_icd_dispatch next, own;

static int has(cl_device_id device, const char *trait) {
  char name[256] = "";
  next.clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
  return strstr(getenv("TRAITS"), trait) && (strstr(name, "basic") || !strcmp(trait, "gpus"));
}

static cl_int describe(cl_device_id device, cl_device_info name, size_t room, void *value, size_t *size) {
  cl_int status = next.clGetDeviceInfo(device, name, room, value, size);
  if (status || !value) return status;
  if (name == CL_DEVICE_TYPE && has(device, "gpus")) *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
  if (!has(device, "small")) return status;
  if (name == CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE) *(cl_ulong *)value = 512;
  if (name == CL_DEVICE_MAX_WORK_ITEM_SIZES) *(size_t *)value = 32;
  if (name == CL_DEVICE_EXTENSIONS) strstr(value, "fp64")[2] = '1';
  return status;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint waits, const cl_event *on, cl_event *event) {
  cl_device_id device;
  next.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
  if (global[0] > 256 && has(device, "crashes")) abort();
  if (has(device, "refuses")) return CL_OUT_OF_RESOURCES;
  return next.clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, local, waits, on, event);
}

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *value, size_t *size) {
  if (name != CL_LAYER_API_VERSION || room < sizeof(cl_layer_api_version)) return CL_INVALID_VALUE;
  *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
  return size ? *size = sizeof(cl_layer_api_version), 0 : 0;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *count, const cl_icd_dispatch **table) {
  *count = entries < sizeof own / sizeof(void *) ? entries : sizeof own / sizeof(void *);
  memcpy(&next, target, *count * sizeof(void *));
  own = next;
  own.clGetDeviceInfo = describe;
  own.clEnqueueNDRangeKernel = launch;
  *table = &own;
  return CL_SUCCESS;
}

cl_int clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch *target, cl_uint *count,
                                 const cl_icd_dispatch **table, const cl_ulong *properties) {
  return clInitLayer(entries, target, count, table);
}

cl_int clDeinitLayer(void) { return CL_SUCCESS; }
