cmake_minimum_required(VERSION 3.20)
project(choose_device C)

find_package(OpenCL REQUIRED)
find_package(pydevmap CONFIG REQUIRED)

add_executable(choose_device main.c)
target_link_libraries(choose_device OpenCL::OpenCL)
target_compile_definitions(choose_device PRIVATE KERNEL_DIR="${PROJECT_SOURCE_DIR}/kernels")

pydevmap_add_opencl(choose_device KERNELS kernels/saxpy.cl kernels/matmul.cl HEADER devices.h)
