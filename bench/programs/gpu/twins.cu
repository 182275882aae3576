// The kernels of examples/gpu as one would write them in CUDA C, with no checks.

// Clang can compile these without NVIDIA's toolkit.
#ifndef __NVCC__
#include <__clang_cuda_builtin_vars.h>
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#endif

struct Scalars { int m, n, k; float a; };

#define KERNEL(name, T) \
  extern "C" __global__ void name(Scalars s, const T *__restrict__ first, const T *__restrict__ second, T *__restrict__ result)

KERNEL(saxpy, float) {
  int at = blockIdx.x * 256 + threadIdx.x;
  if (at < s.n) result[at] = s.a * first[at] + result[at];
}

KERNEL(reduce, float) {
  __shared__ float tile[256];
  int own = threadIdx.x, at = blockIdx.x * 256 + own;
  tile[own] = at < s.n ? first[at] : 0.0f;
  __syncthreads();
  for (int reach = 128; reach > 0; reach /= 2) {
    if (own < reach) tile[own] += tile[own + reach];
    __syncthreads();
  }
  if (own == 0) result[blockIdx.x] = tile[0];
}

KERNEL(matmul, float) {
  __shared__ float a_tile[256], b_tile[256];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0.0f;
  for (int start = 0; start < s.k; start += 16) {
    a_tile[y * 16 + x] = row < s.m && start + x < s.k ? first[row * s.k + start + x] : 0.0f;
    b_tile[y * 16 + x] = start + y < s.k && column < s.n ? second[(start + y) * s.n + column] : 0.0f;
    __syncthreads();
    for (int i = 0; i < 16; i++) sum += a_tile[y * 16 + i] * b_tile[i * 16 + x];
    __syncthreads();
  }
  if (row < s.m && column < s.n) result[row * s.n + column] = sum;
}

static __device__ int within(int at, int count) { return at < 0 ? 0 : at < count ? at : count - 1; }

KERNEL(blur, unsigned char) {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  if (x >= s.n || y >= s.m) return;
  for (int channel = 0; channel < 3; channel++) {
    unsigned sum = 0;
    for (int dy = -1; dy < 2; dy++)
      for (int dx = -1; dx < 2; dx++) sum += first[(within(y + dy, s.m) * s.n + within(x + dx, s.n)) * 3 + channel];
    result[(y * s.n + x) * 3 + channel] = (sum + 4) / 9;
  }
}
