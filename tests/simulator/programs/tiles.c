/* Double buffering with PMSIS: the DMA moves tiles while the team works. */
#include <pmsis.h>

enum { TILE = 256, TILES = 8 };
PI_L2 static int input[TILES][TILE], output[TILES][TILE];
PI_L1 static int buffers[2][2][TILE];

static void square(void *pair) {
  int(*tile)[TILE] = pair;
  for (int i = pi_core_id(); i < TILE; i += pi_cl_team_nb_cores())
    tile[1][i] = tile[0][i] * tile[0][i];
  pi_cl_team_barrier();
}

static void move(pi_cl_dma_copy_t *copy, int *far, int *near, int direction) {
  *copy = (pi_cl_dma_copy_t){.ext = (uintptr_t)far, .loc = (uintptr_t)near,
                             .size = TILE * sizeof(int), .dir = direction};
  pi_cl_dma_memcpy(copy);
#ifdef NO_OVERLAP
  pi_cl_dma_wait(copy);
#endif
}

void setup(void) {
  for (int i = 0; i < TILES * TILE; i++)
    input[i / TILE][i % TILE] = i;
}

void kernel(void) {
  pi_cl_dma_copy_t in, out = {0};
  move(&in, input[0], buffers[0][0], PI_CL_DMA_DIR_EXT2LOC);
  for (int t = 0; t < TILES; t++) {
    pi_cl_dma_wait(&in);
    if (t + 1 < TILES)
      move(&in, input[t + 1], buffers[~t & 1][0], PI_CL_DMA_DIR_EXT2LOC);
    pi_cl_team_fork(0, square, buffers[t & 1]);
    pi_cl_dma_wait(&out);
    move(&out, output[t], buffers[t & 1][1], PI_CL_DMA_DIR_LOC2EXT);
  }
  pi_cl_dma_wait(&out);
}

unsigned checksum(void) {
  unsigned sum = 0;
  for (int i = 0; i < TILES * TILE; i++)
    sum += output[i / TILE][i % TILE];
  return sum;
}
