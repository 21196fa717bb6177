/* Runs each kernel on the device that pydevmap's rule picks for its size. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#include "devices.h"

enum { WORK_GROUP_SIZE = 64, MAX_PLATFORMS = 16, MAX_SOURCE_BYTES = 1 << 16 };

static void check(cl_int status, const char *step) {
  if (status != CL_SUCCESS) {
    fprintf(stderr, "%s failed with OpenCL error %d\n", step, status);
    exit(1);
  }
}

static cl_device_id find_device(cl_device_type type) {
  cl_platform_id platforms[MAX_PLATFORMS];
  cl_uint count = 0;
  clGetPlatformIDs(MAX_PLATFORMS, platforms, &count);
  for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++) {
    cl_device_id device;
    if (clGetDeviceIDs(platforms[i], type, 1, &device, NULL) == CL_SUCCESS)
      return device;
  }
  return NULL;
}

static cl_device_id pick_device(int choice) {
  cl_device_id device =
      find_device(choice == PYDEVMAP_GPU ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU);
  printf("wants the %s", choice == PYDEVMAP_GPU ? "gpu" : "cpu");
  if (device)
    return device;
  printf(", which is absent");
  device = find_device(CL_DEVICE_TYPE_ALL);
  if (!device) {
    fprintf(stderr, "\nno OpenCL device: install a driver, such as pocl-opencl-icd\n");
    exit(1);
  }
  return device;
}

static cl_kernel build_kernel(cl_context context, const char *name) {
  static char source[MAX_SOURCE_BYTES];
  char path[FILENAME_MAX];
  snprintf(path, sizeof path, "%s/%s.cl", KERNEL_DIR, name);
  FILE *file = fopen(path, "rb");
  if (!file) {
    perror(path);
    exit(1);
  }
  size_t length = fread(source, 1, sizeof source, file);
  fclose(file);

  cl_int status;
  const char *text = source;
  cl_program program = clCreateProgramWithSource(context, 1, &text, &length, &status);
  check(status, "loading the kernel");
  check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), "building the kernel");
  cl_kernel kernel = clCreateKernel(program, name, &status);
  check(status, "creating the kernel");
  clReleaseProgram(program);
  return kernel;
}

/* Both kernels take two inputs, one output and n. The inputs are all ones. */
static float run(cl_device_id device, const char *name, cl_int n, size_t items) {
  cl_int status;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status, "creating a context");
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  check(status, "creating a queue");
  cl_kernel kernel = build_kernel(context, name);

  cl_mem buffers[3];
  size_t bytes = items * sizeof(float);
  float one = 1, last;
  for (cl_uint i = 0; i < 3; i++) {
    buffers[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    check(status, "creating a buffer");
    check(clEnqueueFillBuffer(queue, buffers[i], &one, sizeof one, 0, bytes, 0, NULL, NULL),
          "filling a buffer");
    check(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]), "passing a buffer");
  }
  check(clSetKernelArg(kernel, 3, sizeof n, &n), "passing n");
  size_t group = WORK_GROUP_SIZE, total = (items + group - 1) / group * group;
  check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &total, &group, 0, NULL, NULL),
        "running the kernel");
  check(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, bytes - sizeof last, sizeof last, &last, 0,
                            NULL, NULL),
        "reading the result");

  for (int i = 0; i < 3; i++)
    clReleaseMemObject(buffers[i]);
  clReleaseKernel(kernel);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return last;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 256;
  if (n < 1 || n > 8192) {
    fprintf(stderr, "usage: %s [N from 1 to 8192]\n", argv[0]);
    return 2;
  }
  size_t items = (size_t)n * n, transfer = 3 * items * sizeof(float);

  /* The last argument is this program's own choice, for where the model abstains. */
  printf("saxpy ");
  cl_device_id device = pick_device(pydevmap_device_saxpy(transfer, WORK_GROUP_SIZE, PYDEVMAP_CPU));
  printf(": result %g\n", run(device, "saxpy", n * n, items));

  printf("matmul ");
  device = pick_device(pydevmap_device_matmul(transfer, WORK_GROUP_SIZE, PYDEVMAP_GPU));
  printf(": result %g\n", run(device, "matmul", n, items));
  return 0;
}
