kernel void saxpy(global const float *x, global const float *y, global float *result, int n) {
  int i = get_global_id(0);
  if (i < n)
    result[i] = 2.0f * x[i] + y[i];
}
