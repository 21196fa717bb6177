// An OpenCL program that knows nothing of pydevmap. It prints all that a layer could disturb.
// Each argument turns on a habit that real programs have.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(call) ((call) ? (fprintf(stderr, "failed: %s\n", #call), exit(3)) : (void)0)

static char **habits;
static cl_context context;
static cl_device_id device;
static cl_program program;
static cl_int error;

static int has(const char *habit) {
  for (char **each = habits; *each; each++)
    if (!strcmp(*each, habit)) return 1;
  return 0;
}

static void build(void) {
  static char text[4096];
  const char *source = text, *options = "-D FACTOR=3 -cl-mad-enable";
  CHECK(!fread(text, 1, sizeof text - 1, fopen("host.cl", "r")));
  if (has("assemble")) strcat(text, "// assembled\n");
  program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
  CHECK(clBuildProgram(program, 1, &device, options, NULL, NULL));
}

static cl_kernel kernel_on(const char *name, cl_mem a, cl_mem b) {
  cl_kernel kernel = clCreateKernel(program, name, &error);
  CHECK(error || clSetKernelArg(kernel, 0, sizeof a, &a) || clSetKernelArg(kernel, 1, sizeof b, &b));
  return kernel;
}

// Copies 4n bytes in twice, and 4n bytes back.
static long scale(cl_command_queue queue, size_t n, int launches) {
  int *data = calloc(n, sizeof(int));
  for (size_t i = 0; i < n; i++) data[i] = i % 7;
  cl_mem a = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4 * n, data, &error);
  cl_mem b = clCreateBuffer(context, 0, 4 * n, NULL, &error);
  CHECK(clEnqueueWriteBuffer(queue, b, CL_FALSE, 0, 4 * n, data, 0, NULL, NULL));
  cl_kernel kernel = kernel_on("scale", a, b);
  size_t group = 8;
  while (launches--)
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &n, &group, 0, NULL, NULL));
  int *result = clEnqueueMapBuffer(queue, b, CL_TRUE, CL_MAP_READ, 0, 4 * n, 0, NULL, NULL, &error);
  long sum = 0;
  for (size_t i = 0; i < n; i++) sum += result[i];
  CHECK(clEnqueueUnmapMemObject(queue, b, result, 0, NULL, NULL) || clFinish(queue));
  CHECK(clReleaseKernel(kernel) || clReleaseMemObject(a) || clReleaseMemObject(b));
  free(data);
  return sum;
}

// Waits for an event that is set only later, and gives another result in other groups.
static void gated(cl_command_queue queue) {
  size_t n = 64, group = 8;
  int last;
  cl_ulong time;
  cl_mem a = clCreateBuffer(context, 0, 4 * n, NULL, &error);
  cl_event gate = clCreateUserEvent(context, &error), done;
  cl_kernel kernel = kernel_on("place", a, a);
  int waits = has("gate");
  CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &n, &group, waits, waits ? &gate : NULL, &done));
  usleep(waits * 300000);
  CHECK(clSetUserEventStatus(gate, CL_COMPLETE) || clWaitForEvents(1, &done));
  CHECK(clEnqueueReadBuffer(queue, a, CL_TRUE, 4 * n - 4, 4, &last, 0, NULL, NULL));
  CHECK(last != 7);
  printf("profiling %d\n", clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, 8, &time, NULL));
  group = 7;
  printf("bad group %d\n", clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &n, &group, 0, NULL, NULL));
  printf("no range %d\n", clEnqueueReadBuffer(queue, a, CL_TRUE, 4 * n, 4, &last, 0, NULL, NULL));
  printf("no kernel %d\n", clSetKernelArg(NULL, 0, 8, &a));
}

// Prints the seconds that a long launch takes by the program's own clock.
static void slow(void) {
  size_t n = 8;
  cl_ulong start, end;
  cl_event done;
  cl_command_queue queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &error);
  cl_mem a = clCreateBuffer(context, 0, 4 * n, NULL, &error);
  CHECK(clEnqueueNDRangeKernel(queue, kernel_on("slow", a, a), 1, NULL, &n, NULL, 0, NULL, &done));
  CHECK(clFinish(queue));
  CHECK(clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_START, 8, &start, NULL));
  CHECK(clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, 8, &end, NULL));
  printf("%f\n", (end - start) * 1e-9);
}

static void *in_thread(void *sum) {
  cl_int status;
  *(long *)sum = scale(clCreateCommandQueue(context, device, 0, &status), 512, 500);
  return NULL;
}

int main(int count, char **arguments) {
  habits = arguments + (count > 0);
  cl_platform_id platform;
  cl_device_id devices[8];
  cl_uint found;
  CHECK(clGetPlatformIDs(1, &platform, NULL));
  CHECK(clGetDeviceIDs(platform, has("gpu") ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_ALL, 8, devices, &found));
  CHECK(found <= (cl_uint)has("second"));
  device = devices[has("second")];
  cl_device_type type;
  CHECK(clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL));
  CHECK(has("wary") && type != CL_DEVICE_TYPE_GPU);
  char name[256];
  CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
  fprintf(fopen("devices.log", "a"), "%s\n", name);
  CHECK(has("picky") && strstr(name, "pthread") == NULL);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
  build();
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &error);
  cl_command_queue_properties flags;
  size_t listed;
  CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
  CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &listed));
  printf("queue %d %zu\n", (int)flags, listed);
  printf("%ld\n", scale(queue, 96, 1));
  printf("%ld\n", scale(queue, 4096, 4));
  gated(queue);
  if (has("threads")) {
    pthread_t threads[4];
    long sums[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, in_thread, &sums[i]);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL), printf("%ld\n", sums[i]);
  }
  if (has("slow")) slow();
  fflush(NULL);
  _exit(0);
}
