/* Sums tiles that the DMA fetches from L2, one ahead. */
#include "../../pulp/runtime/include/pmsis.h"
#include "shape.h"


enum { N = BYTES / 16, TILES = 4 };
PI_L2 int far[TILES + 1][N];
int near[2][N] ARRAY, sums[N] ARRAY;
pi_cl_dma_cmd_t fetch;

void setup(void) {
  for (int tile = 0; tile <= TILES; tile++)
    FILL_ANY(far[tile], -90, 180);
}

void kernel(void) {
#pragma omp parallel
  for (int tile = 0; tile < TILES; tile++) {
#pragma omp master
    pi_cl_dma_cmd((uintptr_t)far[tile + 1], (uintptr_t)near[~tile & 1],
                  sizeof near[0], PI_CL_DMA_DIR_EXT2LOC, &fetch);
#pragma omp for nowait
    for (int i = 0; i < N; i++)
      sums[i] += near[tile & 1][i];
#pragma omp master
    pi_cl_dma_wait(&fetch);
#pragma omp barrier
  }
}

unsigned checksum(void) { return HASH(sums); }
