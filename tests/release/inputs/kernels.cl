kernel void saxpy(global const float *x, global float *y, float a, int n) {
  int i = get_global_id(0);
  if (i < n)
    y[i] += a * x[i];
}

kernel void logistic(global float *x, int steps) {
  float value = x[get_global_id(0)] / 2;
  for (int step = 0; step < steps; step++)
    value = 3.9f * value * (1 - value);
  x[get_global_id(0)] = value;
}

kernel void matvec(global const float *matrix, global const float *x,
                   global float *y, int n) {
  int row = get_global_id(0);
  float sum = 0;
  for (int column = 0; column < n; column++)
    sum += matrix[row * n + column] * x[column];
  y[row] = sum;
}

kernel void matmul(global const float *a, global const float *b,
                   global float *result, int n) {
  int row = get_global_id(1), column = get_global_id(0);
  float sum = 0;
  for (int k = 0; k < n; k++)
    sum += a[row * n + k] * b[k * n + column];
  result[row * n + column] = sum;
}

kernel void total(global const float *x, global float *sums,
                  local float *partial) {
  int item = get_local_id(0);
  partial[item] = x[get_global_id(0)];
  for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < step)
      partial[item] += partial[item + step];
  }
  if (item == 0)
    sums[get_group_id(0)] = partial[0];
}

kernel void histogram(global const uchar *bytes, global int *bins) {
  atomic_inc(&bins[bytes[get_global_id(0)]]);
}

kernel void attract(global const float4 *bodies, global float4 *forces, int n) {
  float4 own = bodies[get_global_id(0)], force = 0;
  for (int other = 0; other < n; other++) {
    float4 way = bodies[other] - own;
    force += way * rsqrt(dot(way, way) + 0.01f);
  }
  forces[get_global_id(0)] = force;
}

kernel void sparse(global const int *starts, global const int *columns,
                   global const double *x, global double *y) {
  int row = get_global_id(0);
  double sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; k++)
    sum += exp(x[columns[k]]);
  y[row] = sum / (1 + row % 7);
}

kernel void invert(read_only image2d_t in, write_only image2d_t out) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(out, at, 1 - read_imagef(in, at));
}
