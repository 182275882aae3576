// Times a CUDA twin, from its PTX.

#include "cases.h"
#include <cuda.h>

int main(int count, char **args) {
  CHECK(count != 5);
  Case it = make_case(args[1], atoi(args[2]));
  int launches = atoi(args[3]);
  CUdevice device;
  CUcontext context;
  CUmodule module;
  CUfunction kernel;
  CUdeviceptr input, output;
  char name[256];
  size_t size;
  CHECK(cuInit(0) || cuDeviceGet(&device, 0) || cuDeviceGetName(name, sizeof name, device));
  CHECK(cuDevicePrimaryCtxRetain(&context, device) || cuCtxPushCurrent(context));
  CHECK(cuModuleLoadData(&module, read_file(args[4], &size)) || cuModuleGetFunction(&kernel, module, args[1]));
  CHECK(cuMemAlloc(&input, it.input_size) || cuMemcpyHtoD(input, it.input, it.input_size));
  CHECK(cuMemAlloc(&output, it.output_size) || cuMemsetD8(output, 0, it.output_size));
  void *parameters[] = {&it.scalars, &input, &input, &output};
  Times taken;
  for (int is_timed = 0; is_timed < 2; is_timed++) {
    Times start = since((Times){0});
    for (int launch = 0; launch < (is_timed ? launches : 1); launch++)
      CHECK(cuLaunchKernel(kernel, it.groups[0], it.groups[1], 1, it.group[0], it.group[1], 1, 0, NULL, parameters, NULL));
    CHECK(cuCtxSynchronize());
    taken = since(start);
  }
  CHECK(cuMemcpyDtoH(it.input, output, it.output_size));
  report(&it, taken, launches, it.input, "cuda", name);
}
