//===- Steering.cpp - List the devices, and show the program only one -----===//

#include "layer/Layer.h"

#include <algorithm>
#include <cstdlib>

namespace pydevmap::layer {
namespace {

/// Device is null while the program chooses for itself.
struct Target {
  cl_platform_id Platform = nullptr;
  cl_device_id Device = nullptr;
  /// How often each is listed.
  cl_uint Platforms = 1, Devices = 1;
};

template <class Handle, class Query, class... Arguments>
std::vector<Handle> listOf(Query Get, Arguments... About) {
  cl_uint Count = 0;
  if (Get(About..., 0, nullptr, &Count) != CL_SUCCESS)
    return {};
  std::vector<Handle> All(Count);
  if (Count && Get(About..., Count, All.data(), nullptr) != CL_SUCCESS)
    return {};
  return All;
}

std::string describe(cl_device_id Device) {
  cl_device_type Type = 0;
  Next.clGetDeviceInfo(Device, CL_DEVICE_TYPE, sizeof(Type), &Type, nullptr);
  return std::to_string(Type) + ' ' +
         textOf(Next.clGetDeviceInfo, Device, CL_DEVICE_NAME) + '\0';
}

Target findTarget() {
  const char *Wanted = std::getenv("PYDEVMAP_LAYER_DEVICE");
  Target Found;
  std::string Listing;
  size_t Number = 0, MostDevices = 0;
  auto Platforms = listOf<cl_platform_id>(Next.clGetPlatformIDs);
  for (cl_platform_id Platform : Platforms) {
    auto Devices =
        listOf<cl_device_id>(Next.clGetDeviceIDs, Platform, CL_DEVICE_TYPE_ALL);
    MostDevices = std::max(MostDevices, Devices.size());
    for (cl_device_id Device : Devices) {
      Listing += describe(Device);
      if (Wanted && Wanted == std::to_string(Number++))
        Found = {Platform, Device};
    }
  }
  // For a program that picks its device by position.
  if (std::getenv("PYDEVMAP_LAYER_REPEAT")) {
    Found.Platforms = Platforms.size();
    Found.Devices = MostDevices;
  }
  locked([&](State &S) { S.Files.write("devices", Listing); });
  return Found;
}

const Target &target() {
  static const Target Found = [] {
    Target Result;
    quietly([&] { Result = findTarget(); });
    return Result;
  }();
  return Found;
}

template <class Handle>
cl_int list(Handle Only, cl_uint Times, cl_uint Room, Handle *Into,
            cl_uint *Count) {
  if (Into ? !Room : !Count)
    return CL_INVALID_VALUE;
  if (Into)
    std::fill_n(Into, std::min(Room, Times), Only);
  if (Count)
    *Count = Times;
  return CL_SUCCESS;
}

} // namespace

void hookSteering(cl_icd_dispatch &Table) {
  Table.clGetPlatformIDs = [](cl_uint Room, cl_platform_id *Into,
                              cl_uint *Count) {
    const Target &To = target();
    return To.Device ? list(To.Platform, To.Platforms, Room, Into, Count)
                     : Next.clGetPlatformIDs(Room, Into, Count);
  };
  Table.clGetDeviceIDs = [](cl_platform_id Platform, cl_device_type Type,
                            cl_uint Room, cl_device_id *Into, cl_uint *Count) {
    const Target &To = target();
    return To.Device ? list(To.Device, To.Devices, Room, Into, Count)
                     : Next.clGetDeviceIDs(Platform, Type, Room, Into, Count);
  };
  // For a program that checks the type of the device that it was given.
  if (std::getenv("PYDEVMAP_LAYER_DISGUISE"))
    Table.clGetDeviceInfo = [](cl_device_id Device, cl_device_info Name,
                               size_t Room, void *Value, size_t *Needed) {
      cl_int Status = Next.clGetDeviceInfo(Device, Name, Room, Value, Needed);
      if (Status == CL_SUCCESS && Name == CL_DEVICE_TYPE && Value) {
        auto &Type = *static_cast<cl_device_type *>(Value);
        Type =
            Type & CL_DEVICE_TYPE_GPU ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU;
      }
      return Status;
    };
  Table.clCreateContextFromType = [](auto Properties, cl_device_type Type,
                                     auto... Rest) {
    const Target &To = target();
    return To.Device ? Next.clCreateContext(Properties, 1, &To.Device, Rest...)
                     : Next.clCreateContextFromType(Properties, Type, Rest...);
  };
}

} // namespace pydevmap::layer
