# The core, built once for each installed LLVM: a plugin only loads into its own major version.
# The Python extension uses the first one found.
set(PYDEVMAP_LLVM_MAJORS "19;22" CACHE STRING "LLVM major versions to build for, where installed")

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS
     ir/*.cpp dialects/*.cpp knobs/*.cpp safety/*.cpp model/*.cpp decision/*.cpp)
set(found_majors "")
foreach(major IN LISTS PYDEVMAP_LLVM_MAJORS)
  find_program(LLVM_CONFIG_${major} NAMES llvm-config-${major} llvm-config)
  if(NOT LLVM_CONFIG_${major})
    continue()
  endif()
  execute_process(COMMAND "${LLVM_CONFIG_${major}}" --version --includedir --libdir
                  OUTPUT_VARIABLE answers OUTPUT_STRIP_TRAILING_WHITESPACE)
  string(REPLACE "\n" ";" answers "${answers}")
  list(POP_FRONT answers version include_dir library_dir)
  if(NOT version MATCHES "^${major}\\." OR NOT EXISTS "${include_dir}/llvm/IR/Module.h")
    unset(LLVM_CONFIG_${major} CACHE)
    continue()
  endif()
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
  target_link_libraries(core${major} PUBLIC "${LLVM_LIBRARY_${major}}" ${CMAKE_DL_LIBS})
  list(APPEND found_majors ${major})
endforeach()

if(NOT found_majors)
  message(FATAL_ERROR "pydevmap needs LLVM 19 with its headers. On Debian or Ubuntu, run: "
                      "apt-get install clang-19 llvm-19-dev lld-19 libomp-19-dev")
endif()
set(PYDEVMAP_FOUND_MAJORS "${found_majors}" PARENT_SCOPE)

list(GET found_majors 0 extension_major)
file(GLOB binding_sources CONFIGURE_DEPENDS python/Core*.cpp)
pydevmap_add_extension(_core ${binding_sources})
target_link_libraries(_core PRIVATE core${extension_major})
