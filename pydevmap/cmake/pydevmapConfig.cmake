# find_package(pydevmap CONFIG REQUIRED), with pydevmap_DIR from `pydevmap flags --cmake-dir`.
#
#   pydevmap_annotate(TARGET [APPLY] [MODEL m...] [DECISIONS file])
#   pydevmap_add_opencl(TARGET KERNELS a.cl... HEADER devices.h [MODEL m] [DECISIONS file]
#                       [OPTIONS clang flags...])

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(pydevmap_FOUND FALSE)
  set(pydevmap_NOT_FOUND_MESSAGE "pydevmap needs CMake 3.20 or later")
  return()
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.20...3.31)

get_filename_component(_pydevmap_package "${CMAKE_CURRENT_LIST_DIR}/.." ABSOLUTE)
set(pydevmap_WRAPPER "${_pydevmap_package}/bin/pydevmap-cc" CACHE INTERNAL "")
# The hints lead from lib/pythonX.Y/site-packages, or from a checkout, to the environment's bin.
find_program(pydevmap_EXECUTABLE pydevmap
             HINTS "${_pydevmap_package}/../../../../bin" "${_pydevmap_package}/../.venv/bin")
unset(_pydevmap_package)

# Sets `flags` to the -fdevmap flags for a call's MODEL and DECISIONS.
function(_pydevmap_flags caller)
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${caller}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "${caller}: ${arg_KEYWORDS_MISSING_VALUES} needs a value")
  endif()
  set(flags "")
  foreach(model IN LISTS arg_MODEL)
    set(shipped "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../shipped/${model}")
    if(NOT EXISTS "${shipped}.safetensors" AND NOT EXISTS "${shipped}.json")
      get_filename_component(model "${model}" ABSOLUTE)
    endif()
    list(APPEND flags "-fdevmap-model=${model}")
  endforeach()
  if(arg_DECISIONS)
    get_filename_component(pins "${arg_DECISIONS}" ABSOLUTE)
    list(APPEND flags "-fdevmap-decisions=${pins}")
  endif()
  set(flags "${flags}" PARENT_SCOPE)
endfunction()

# Compiles the target's C and C++ through the wrapper, which adds model and pin files to each
# object's depfile. The flags ride in the launcher, so compile_commands.json stays valid for clangd.
function(pydevmap_annotate target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "APPLY" "DECISIONS" "MODEL")
  _pydevmap_flags(pydevmap_annotate)
  if(arg_APPLY)
    list(APPEND flags -fdevmap=apply)
  endif()
  foreach(language C CXX)
    get_property(launcher TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER)
    set_property(TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER
                 "${pydevmap_WRAPPER}" ${flags} ${launcher})
  endforeach()
  # Make rebuilds for a new definition, but not for a new launcher.
  string(MD5 digest "${flags}")
  target_compile_definitions(${target} PRIVATE "PYDEVMAP_OPTIONS=0x${digest}")
endfunction()

# Decides for each kernel file, and writes the rules into a header that the target can include.
# If there is no such target, it becomes an interface library to link to.
function(pydevmap_add_opencl target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;MODEL;DECISIONS" "KERNELS;OPTIONS")
  _pydevmap_flags(pydevmap_add_opencl)
  if(NOT arg_KERNELS OR NOT arg_HEADER)
    message(FATAL_ERROR "pydevmap_add_opencl needs KERNELS and HEADER")
  endif()
  if(NOT pydevmap_EXECUTABLE)
    message(FATAL_ERROR "pydevmap_add_opencl needs the pydevmap command: put it on PATH, or set "
                        "pydevmap_EXECUTABLE")
  endif()
  get_filename_component(header "${arg_HEADER}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  string(MAKE_C_IDENTIFIER "${target}_${arg_HEADER}" name)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/pydevmap/${name}")

  set(modules "")
  foreach(kernel IN LISTS arg_KERNELS)
    get_filename_component(source "${kernel}" ABSOLUTE)
    string(MD5 digest "${source}")
    set(module "${folder}/${digest}.bc")
    list(APPEND modules "${module}")
    add_custom_command(
      OUTPUT "${module}"
      COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
      COMMAND "${pydevmap_EXECUTABLE}" annotate "${source}" --emit ir -o "${module}"
              -MD -MF "${module}.d" -MQ "${module}" ${flags} ${arg_OPTIONS}
      DEPENDS "${source}"
      DEPFILE "${module}.d"
      WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
      COMMENT "Deciding devices for ${kernel}"
      VERBATIM)
  endforeach()

  # An unchanged header keeps its time, so that what includes it is not compiled again.
  get_filename_component(header_folder "${header}" DIRECTORY)
  add_custom_command(
    OUTPUT "${folder}/rules.h"
    BYPRODUCTS "${header}"
    COMMAND "${pydevmap_EXECUTABLE}" report ${modules} --header "${folder}/rules.h"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${header_folder}"
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${folder}/rules.h" "${header}"
    DEPENDS ${modules}
    COMMENT "Writing ${arg_HEADER}"
    VERBATIM)
  add_custom_target(${name} ALL DEPENDS "${folder}/rules.h")

  if(NOT TARGET ${target})
    add_library(${target} INTERFACE)
  endif()
  add_dependencies(${target} ${name})
  get_property(type TARGET ${target} PROPERTY TYPE)
  set(scope PUBLIC)
  if(type STREQUAL "INTERFACE_LIBRARY")
    set(scope INTERFACE)
  endif()
  if(NOT type STREQUAL "UTILITY")
    target_include_directories(${target} ${scope} "$<BUILD_INTERFACE:${header_folder}>"
                               "$<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>")
  endif()
endfunction()

cmake_policy(POP)
