// Enough of the host's libraries for a file that only passes their handles on, or multiplies.
#pragma once
#pragma clang system_header
#include "any_call.h"
#include "gpu.h"

#define CUBLAS_API_H_
typedef struct cublasContext *cublasHandle_t;
typedef struct cublasLtContext *cublasLtHandle_t;
typedef struct cusparseContext *cusparseHandle_t;
typedef struct curandGenerator_st *curandGenerator_t;
typedef enum {
  CUBLAS_STATUS_SUCCESS, CUBLAS_STATUS_NOT_INITIALIZED, CUBLAS_STATUS_ALLOC_FAILED,
  CUBLAS_STATUS_INVALID_VALUE, CUBLAS_STATUS_ARCH_MISMATCH, CUBLAS_STATUS_MAPPING_ERROR,
  CUBLAS_STATUS_EXECUTION_FAILED, CUBLAS_STATUS_INTERNAL_ERROR, CUBLAS_STATUS_NOT_SUPPORTED,
  CUBLAS_STATUS_LICENSE_ERROR
} cublasStatus_t, cublasStatus, cublasError_t;
typedef enum { CUSPARSE_STATUS_SUCCESS } cusparseStatus_t;
typedef enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C } cublasOperation_t;
#define PYDEVMAP_BLAS(name) PYDEVMAP_CALL(cublas, S##name) PYDEVMAP_CALL(cublas, D##name)
PYDEVMAP_CALL(cublas, Create)
PYDEVMAP_CALL(cublas, Destroy)
PYDEVMAP_CALL(cublas, SetStream)
PYDEVMAP_BLAS(axpy)
PYDEVMAP_BLAS(dot)
PYDEVMAP_BLAS(scal)
PYDEVMAP_BLAS(gemv)
PYDEVMAP_BLAS(gemm)
