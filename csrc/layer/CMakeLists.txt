# The OpenCL layer of `pydevmap measure`. The loader hands it every function, so it links no OpenCL.
find_path(OPENCL_LAYER_HEADERS CL/cl_layer.h)
if(NOT OPENCL_LAYER_HEADERS)
  message(STATUS "CL/cl_layer.h was not found: pydevmap will not be able to time OpenCL programs")
  return()
endif()

add_library(pydevmap-layer MODULE Copies.cpp Journal.cpp Launches.cpp Layer.cpp Queues.cpp
                                  Steering.cpp)
target_include_directories(pydevmap-layer SYSTEM PRIVATE "${OPENCL_LAYER_HEADERS}")
target_compile_definitions(pydevmap-layer PRIVATE CL_TARGET_OPENCL_VERSION=300)
target_link_libraries(pydevmap-layer PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(pydevmap-layer PRIVATE -O2)
# A program may call OpenCL from its destructors, and may bring an older libstdc++.
target_link_options(pydevmap-layer PRIVATE -Wl,-z,nodelete,--exclude-libs,ALL)
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" HAVE_STATIC_LIBSTDCXX)
if(HAVE_STATIC_LIBSTDCXX)
  target_link_options(pydevmap-layer PRIVATE -static-libstdc++)
endif()
set_target_properties(pydevmap-layer PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY "${PYDEVMAP_PACKAGE_DIR}/lib")
