// Enough of the host's libraries for a file that only passes their handles on, or multiplies.
#pragma once
#pragma clang system_header
#include "gpu.h"

typedef struct cublasContext *cublasHandle_t;
typedef struct cusparseContext *cusparseHandle_t;
typedef struct curandGenerator_st *curandGenerator_t;
typedef enum { CUBLAS_STATUS_SUCCESS } cublasStatus_t, cublasStatus, cublasError_t;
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
