# The core, built once for each installed LLVM: a plugin only loads into its own major version.
# The Python extension uses the first one found.
set(PYDEVMAP_LLVM_MAJORS "" CACHE STRING "LLVM major versions to build for; by default, all installed")
set(PYDEVMAP_UNOPTIMISED_MAJORS "" CACHE STRING "Those that are only tested, and built at -O0")
if(NOT PYDEVMAP_LLVM_MAJORS)
  file(STRINGS "${PROJECT_SOURCE_DIR}/pydevmap/toolchain/llvm-majors.txt" PYDEVMAP_LLVM_MAJORS)
  separate_arguments(PYDEVMAP_LLVM_MAJORS)
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS
     ir/*.cpp dialects/*.cpp openmp/*.cpp linking/*.cpp knobs/*.cpp model/*.cpp
     machine/*.cpp decision/*.cpp)
set(found_majors "")
foreach(major IN LISTS PYDEVMAP_LLVM_MAJORS)
  find_program(LLVM_CONFIG_${major} NAMES llvm-config-${major} llvm-config
               PATHS "/usr/lib/llvm-${major}/bin")
  if(NOT LLVM_CONFIG_${major})
    continue()
  endif()
  execute_process(COMMAND "${LLVM_CONFIG_${major}}" --version --includedir --libdir --bindir
                  OUTPUT_VARIABLE answers OUTPUT_STRIP_TRAILING_WHITESPACE)
  string(REPLACE "\n" ";" answers "${answers}")
  list(POP_FRONT answers version include_dir library_dir tools)
  if(NOT version MATCHES "^${major}\\." OR NOT EXISTS "${include_dir}/llvm/IR/Module.h")
    unset(LLVM_CONFIG_${major} CACHE)
    continue()
  endif()
  # The run-time code is bitcode, which only an LLVM as new as its clang can read.
  find_program(CLANG_${major} NAMES clang-${major} clang PATHS "${tools}" NO_DEFAULT_PATH)
  find_program(CLANG_${major} NAMES clang-${major})
  foreach(other IN LISTS found_majors)
    if(NOT CLANG_${major} AND other LESS major)
      set(CLANG_${major} "${CLANG_${other}}" CACHE FILEPATH "" FORCE)
    endif()
  endforeach()
  if(NOT CLANG_${major})
    message(STATUS "LLVM ${major} has no clang beside it, and gets no plugin")
    continue()
  endif()
  file(CONFIGURE OUTPUT "${PYDEVMAP_PACKAGE_DIR}/lib/llvm${major}-tools.txt" CONTENT "${tools}")
  find_library(LLVM_LIBRARY_${major} NAMES LLVM-${major} LLVM PATHS "${library_dir}"
               NO_DEFAULT_PATH REQUIRED)

  add_library(core${major} STATIC ${core_sources})
  target_include_directories(core${major} SYSTEM PUBLIC "${include_dir}")
  # Reading LLVM's headers would be most of each file's compile.
  target_precompile_headers(core${major} PRIVATE
    <llvm/ADT/StringExtras.h> <llvm/Analysis/LoopInfo.h> <llvm/Analysis/ValueTracking.h>
    <llvm/IR/DebugInfoMetadata.h> <llvm/IR/Dominators.h> <llvm/IR/IRBuilder.h>
    <llvm/IR/InstIterator.h> <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h> <llvm/IR/PassManager.h>
    <llvm/IR/PatternMatch.h> <llvm/Support/JSON.h>)
  if(major LESS 19)
    target_precompile_headers(core${major} PRIVATE ir/LlvmVersion.h)
  endif()
  if(major IN_LIST PYDEVMAP_UNOPTIMISED_MAJORS)
    target_compile_options(core${major} PUBLIC -O0)
  endif()
  target_link_libraries(core${major} PUBLIC "${LLVM_LIBRARY_${major}}" ${CMAKE_DL_LIBS})
  list(APPEND found_majors ${major})
endforeach()

if(NOT found_majors)
  list(SORT PYDEVMAP_LLVM_MAJORS)
  list(JOIN PYDEVMAP_LLVM_MAJORS ", " wanted)
  message(FATAL_ERROR "pydevmap needs clang and LLVM's headers, of one version N among ${wanted}. "
          "Run: apt-get install clang-N llvm-N-dev lld-N libomp-N-dev, "
          "or: conda install -c conda-forge clangxx=N llvmdev=N lld llvm-openmp")
endif()
set(PYDEVMAP_FOUND_MAJORS "${found_majors}" PARENT_SCOPE)
if(PYDEVMAP_PLUGINS_ONLY)
  return()
endif()

list(GET found_majors 0 extension_major)
file(GLOB binding_sources CONFIGURE_DEPENDS python/Core*.cpp)
pydevmap_add_extension(_core ${binding_sources})
target_link_libraries(_core PRIVATE core${extension_major})
# Each file would compile most of pybind11 again, and none of them does much work.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O1>)
if(extension_major LESS 19)
  target_compile_options(_core PRIVATE "SHELL:-include ir/LlvmVersion.h")
endif()
