// The kernels of examples/gpu as one would write them in GLSL, with no checks. A macro of the
// kernel's name chooses one.

#version 450
#extension GL_EXT_shader_8bit_storage : require

layout(push_constant) uniform Scalars { int m, n, k; float a; };

#ifdef blur
layout(binding = 0) restrict readonly buffer First { uint8_t first[]; };
layout(binding = 2) restrict buffer Result { uint8_t result[]; };
#else
layout(binding = 0) restrict readonly buffer First { float first[]; };
layout(binding = 1) restrict readonly buffer Second { float second[]; };
layout(binding = 2) restrict buffer Result { float result[]; };
#endif

#ifdef saxpy
layout(local_size_x = 256) in;

void main() {
  uint at = gl_GlobalInvocationID.x;
  if (at < n) result[at] = a * first[at] + result[at];
}
#endif

#ifdef reduce
layout(local_size_x = 256) in;
shared float tile[256];

void main() {
  uint at = gl_GlobalInvocationID.x, own = gl_LocalInvocationID.x;
  tile[own] = at < n ? first[at] : 0.0;
  barrier();
  for (uint reach = 128; reach > 0; reach /= 2) {
    if (own < reach) tile[own] += tile[own + reach];
    barrier();
  }
  if (own == 0) result[gl_WorkGroupID.x] = tile[0];
}
#endif

#ifdef matmul
layout(local_size_x = 16, local_size_y = 16) in;
shared float a_tile[256], b_tile[256];

void main() {
  int row = int(gl_GlobalInvocationID.y), column = int(gl_GlobalInvocationID.x);
  int x = int(gl_LocalInvocationID.x), y = int(gl_LocalInvocationID.y);
  float sum = 0.0;
  for (int start = 0; start < k; start += 16) {
    a_tile[y * 16 + x] = row < m && start + x < k ? first[row * k + start + x] : 0.0;
    b_tile[y * 16 + x] = start + y < k && column < n ? second[(start + y) * n + column] : 0.0;
    barrier();
    for (int i = 0; i < 16; i++) sum += a_tile[y * 16 + i] * b_tile[i * 16 + x];
    barrier();
  }
  if (row < m && column < n) result[row * n + column] = sum;
}
#endif

#ifdef blur
layout(local_size_x = 16, local_size_y = 16) in;

void main() {
  int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y);
  if (x >= n || y >= m) return;
  for (int channel = 0; channel < 3; channel++) {
    uint sum = 0;
    for (int dy = -1; dy < 2; dy++)
      for (int dx = -1; dx < 2; dx++)
        sum += uint(first[(clamp(y + dy, 0, m - 1) * n + clamp(x + dx, 0, n - 1)) * 3 + channel]);
    result[(y * n + x) * 3 + channel] = uint8_t((sum + 4) / 9);
  }
}
#endif
