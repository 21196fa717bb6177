kernel void matmul(global const float *a, global const float *b, global float *result, int n) {
  int cell = get_global_id(0);
  if (cell >= n * n)
    return;
  int row = cell / n, column = cell % n;
  float sum = 0;
  for (int k = 0; k < n; k++)
    sum += a[row * n + k] * b[k * n + column];
  result[cell] = sum;
}
