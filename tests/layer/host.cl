kernel void scale(global const int *a, global int *b) { b[get_global_id(0)] += FACTOR * a[get_global_id(0)]; }
kernel void place(global int *a, global int *unused) { a[get_global_id(0)] = get_local_id(0); }
kernel void slow(global volatile int *a, global int *unused) {
  for (int i = 0; i < 2000000; i++) a[get_global_id(0)] += i;
}
