// Times a GLSL twin. Its buffers are in the device's memory, and all its launches are in one command
// buffer, which is recorded before the clock starts.

#include "cases.h"
#include <vulkan/vulkan_core.h>

#define INFO(Type, TAG, ...) (&(Vk##Type){.sType = VK_STRUCTURE_TYPE_##TAG, __VA_ARGS__})

static VkPhysicalDevice physical;
static VkDevice device;
static VkQueue queue;
static VkCommandBuffer commands;

/// The one that Tine would choose.
static VkPhysicalDeviceProperties choose_device(VkInstance instance) {
  VkPhysicalDevice all[32];
  uint32_t count = 32;
  CHECK(vkEnumeratePhysicalDevices(instance, &count, all));
  VkPhysicalDeviceType kinds[] = {VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
                                  VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, VK_PHYSICAL_DEVICE_TYPE_CPU};
  for (int kind = 0; kind < 4; kind++) {
    for (uint32_t at = 0; at < count; at++) {
      VkPhysicalDeviceProperties properties;
      vkGetPhysicalDeviceProperties(physical = all[at], &properties);
      if (properties.deviceType == kinds[kind]) return properties;
    }
  }
  fputs("there is no Vulkan device\n", stderr);
  exit(1);
}

static void open_device(void) {
  VkQueueFamilyProperties families[32];
  uint32_t count = 32, family = 0;
  vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
  while (!(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT)) family++;
  const void *features = INFO(PhysicalDeviceVulkan12Features, PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .storageBuffer8BitAccess = 1);
  VkDeviceQueueCreateInfo *queues = INFO(DeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = family,
                                         .queueCount = 1, .pQueuePriorities = &(float){1});
  CHECK(vkCreateDevice(physical, INFO(DeviceCreateInfo, DEVICE_CREATE_INFO, .pNext = features, .queueCreateInfoCount = 1,
                                      .pQueueCreateInfos = queues), NULL, &device));
  vkGetDeviceQueue(device, family, 0, &queue);
  VkCommandPool pool;
  CHECK(vkCreateCommandPool(device, INFO(CommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family,
                                         .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT), NULL, &pool));
  CHECK(vkAllocateCommandBuffers(device, INFO(CommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool,
                                              .commandBufferCount = 1), &commands));
}

/// In the device's memory, unless it is to be mapped.
static VkBuffer make_buffer(size_t size, void **mapped) {
  VkBuffer buffer;
  VkFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  CHECK(vkCreateBuffer(device, INFO(BufferCreateInfo, BUFFER_CREATE_INFO, .size = size, .usage = usage), NULL, &buffer));
  VkMemoryRequirements needs;
  VkPhysicalDeviceMemoryProperties kinds;
  vkGetBufferMemoryRequirements(device, buffer, &needs);
  vkGetPhysicalDeviceMemoryProperties(physical, &kinds);
  VkFlags wanted = mapped ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
                          : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  uint32_t kind = 0;
  while (!(needs.memoryTypeBits >> kind & 1) || (kinds.memoryTypes[kind].propertyFlags & wanted) != wanted) kind++;
  VkDeviceMemory memory;
  CHECK(vkAllocateMemory(device, INFO(MemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = needs.size,
                                      .memoryTypeIndex = kind), NULL, &memory));
  CHECK(vkBindBufferMemory(device, buffer, memory, 0));
  CHECK(mapped ? vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, mapped) : 0);
  return buffer;
}

static void begin(void) { CHECK(vkBeginCommandBuffer(commands, INFO(CommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO))); }

static void barrier(void) {
  VkFlags stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  VkMemoryBarrier *all = INFO(MemoryBarrier, MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                              .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
  vkCmdPipelineBarrier(commands, stages, stages | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, all, 0, NULL, 0, NULL);
}

/// Gives the time that the commands take.
static Times finish(void) {
  CHECK(vkEndCommandBuffer(commands));
  Times start = since((Times){0});
  CHECK(vkQueueSubmit(queue, 1, INFO(SubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands), NULL));
  CHECK(vkQueueWaitIdle(queue));
  return since(start);
}

int main(int count, char **args) {
  CHECK(count != 5);
  Case it = make_case(args[1], atoi(args[2]));
  int launches = atoi(args[3]);
  VkInstance instance;
  VkApplicationInfo *application = INFO(ApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2);
  CHECK(vkCreateInstance(INFO(InstanceCreateInfo, INSTANCE_CREATE_INFO, .pApplicationInfo = application), NULL, &instance));
  VkPhysicalDeviceProperties properties = choose_device(instance);
  open_device();

  VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  VkShaderStageFlagBits stage = VK_SHADER_STAGE_COMPUTE_BIT;
  VkDescriptorSetLayoutBinding bindings[] = {{0, storage, 1, stage, NULL}, {1, storage, 1, stage, NULL}, {2, storage, 1, stage, NULL}};
  VkDescriptorSetLayout set_layout;
  VkPipelineLayout layout;
  VkShaderModule shader;
  VkPipeline pipeline;
  VkDescriptorPool pool;
  VkDescriptorSet set;
  size_t code_size;
  void *code = read_file(args[4], &code_size), *mapped;
  CHECK(vkCreateDescriptorSetLayout(device, INFO(DescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                 .bindingCount = 3, .pBindings = bindings), NULL, &set_layout));
  CHECK(vkCreatePipelineLayout(device, INFO(PipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1,
                                            .pSetLayouts = &set_layout, .pushConstantRangeCount = 1,
                                            .pPushConstantRanges = &(VkPushConstantRange){stage, 0, sizeof(Scalars)}), NULL, &layout));
  CHECK(vkCreateShaderModule(device, INFO(ShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, .codeSize = code_size,
                                          .pCode = code), NULL, &shader));
  VkPipelineShaderStageCreateInfo *entry =
      INFO(PipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = stage, .module = shader, .pName = "main");
  CHECK(vkCreateComputePipelines(device, NULL, 1, INFO(ComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, .stage = *entry,
                                                       .layout = layout), NULL, &pipeline));
  CHECK(vkCreateDescriptorPool(device, INFO(DescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1,
                                            .pPoolSizes = &(VkDescriptorPoolSize){storage, 3}), NULL, &pool));
  CHECK(vkAllocateDescriptorSets(device, INFO(DescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorPool = pool,
                                              .descriptorSetCount = 1, .pSetLayouts = &set_layout), &set));
  VkBuffer staging = make_buffer(it.input_size, &mapped);
  VkBuffer input = make_buffer(it.input_size, NULL), output = make_buffer(it.output_size, NULL);
  VkDescriptorBufferInfo buffers[] = {{input, 0, VK_WHOLE_SIZE}, {input, 0, VK_WHOLE_SIZE}, {output, 0, VK_WHOLE_SIZE}};
  vkUpdateDescriptorSets(device, 1, INFO(WriteDescriptorSet, WRITE_DESCRIPTOR_SET, .dstSet = set, .descriptorCount = 3,
                                         .descriptorType = storage, .pBufferInfo = buffers), 0, NULL);

  memcpy(mapped, it.input, it.input_size);
  begin();
  vkCmdCopyBuffer(commands, staging, input, 1, &(VkBufferCopy){0, 0, it.input_size});
  vkCmdFillBuffer(commands, output, 0, VK_WHOLE_SIZE, 0);
  barrier();
  finish();
  Times taken;
  for (int is_timed = 0; is_timed < 2; is_timed++) {
    begin();
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
    vkCmdPushConstants(commands, layout, stage, 0, sizeof(Scalars), &it.scalars);
    for (int launch = 0; launch < (is_timed ? launches : 1); launch++) {
      vkCmdDispatch(commands, it.groups[0], it.groups[1], 1);
      barrier();
    }
    taken = finish();
  }
  begin();
  vkCmdCopyBuffer(commands, output, staging, 1, &(VkBufferCopy){0, 0, it.output_size});
  barrier();
  finish();
  report(&it, taken, launches, mapped, "vulkan", properties.deviceName);
}
