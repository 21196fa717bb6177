// Stands in for the CUDA and HIP toolkits while a file's kernels are read. Nothing made with it
// can be linked. The mathematics come from the headers that ship with clang.
#pragma once
#pragma clang system_header

// Beside a toolkit, these headers only fill in for the libraries that it lacks.
#ifndef __CLANG_CUDA_RUNTIME_WRAPPER_H__
#ifdef __HIP__
#define HIP_INCLUDE_HIP_HIP_RUNTIME_H
#define HIP_INCLUDE_HIP_HIP_RUNTIME_API_H
#define __HIP_PLATFORM_AMD__ 1
#define HIP_VERSION_MAJOR 6
#define HIP_VERSION_MINOR 0
#define HIP_VERSION 60000000
#include <__clang_hip_runtime_wrapper.h>
#else
// The C++ library would use the host's widest type, which clang before 19 refuses on the device.
#undef __FLOAT128__
#undef __SIZEOF_FLOAT128__
#include <__clang_cuda_math_forward_declares.h>
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __device__
#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
#define __CUDA_RUNTIME_H__
#define __CUDA_RUNTIME_API_H__
#define __DRIVER_TYPES_H__
#define __VECTOR_TYPES_H__
#define CUDARTAPI
#define CUDART_CB
#define CUDA_VERSION 12000
#define CUDART_VERSION 12000
#endif
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define __grid_constant__
#define __align__(n) __attribute__((aligned(n)))

#include <assert.h>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <type_traits>
#ifdef __HIP__
// Programs rely on what HIP's own headers include.
#include <float.h>
#include <stdio.h>
#include <string>
#include <thread>
#endif

#include "vectors.h"

#include "device.h"
#include "host.h"
#include "memory.h"
#endif
