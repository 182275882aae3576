// Stands before Vulkan's loader, and makes Mesa's CPU driver look like a small discrete GPU: one with
// no F64, groups of at most 512 threads and 16 MiB in any one allocation. It writes some calls to
// the file `trace`. The functions that it leaves out are found in the loader, which it links.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <vulkan/vulkan_core.h>

#define REAL(name) ((PFN_##name)dlsym(RTLD_NEXT, #name))

static void trace(const char *what) {
  FILE *file = fopen("trace", "a");
  fprintf(file, "%s\n", what);
  fclose(file);
}

static void disguise(VkPhysicalDeviceProperties *properties) {
  properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  properties->limits.maxComputeWorkGroupInvocations = 512;
  snprintf(properties->deviceName, sizeof properties->deviceName, "Small");
}

void vkGetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties) {
  REAL(vkGetPhysicalDeviceProperties)(device, properties);
  disguise(properties);
}

void vkGetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *properties) {
  REAL(vkGetPhysicalDeviceProperties2)(device, properties);
  disguise(&properties->properties);
}

void vkGetPhysicalDeviceFeatures2(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *features) {
  REAL(vkGetPhysicalDeviceFeatures2)(device, features);
  features->features.shaderFloat64 = VK_FALSE;
}

VkResult vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info, const VkAllocationCallbacks *allocator,
                          VkDeviceMemory *memory) {
  if (info->allocationSize > 16 << 20) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  return REAL(vkAllocateMemory)(device, info, allocator, memory);
}

VkResult vkCreateShaderModule(VkDevice device, const VkShaderModuleCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkShaderModule *module) {
  trace("load");
  return REAL(vkCreateShaderModule)(device, info, allocator, module);
}

VkResult vkQueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *submits, VkFence fence) {
  trace("submit");
  return REAL(vkQueueSubmit)(queue, count, submits, fence);
}

VkResult vkWaitForFences(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all, uint64_t timeout) {
  trace("wait");
  return REAL(vkWaitForFences)(device, count, fences, all, timeout);
}
