cmake_minimum_required(VERSION 3.20)
project(pydevmap LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

set(PYDEVMAP_PACKAGE_DIR "${PROJECT_SOURCE_DIR}/pydevmap"
    CACHE PATH "The Python package folder that receives every built file")
option(PYDEVMAP_PLUGINS_ONLY "Build nothing but the plugins, and need no Python" OFF)
option(PYDEVMAP_WERROR "Treat warnings as errors" OFF)

add_compile_options(-Wall -Wextra $<$<BOOL:${PYDEVMAP_WERROR}>:-Werror>)
include_directories("${PROJECT_SOURCE_DIR}/csrc")

set(parts csrc csrc/runtime passes)
if(NOT PYDEVMAP_PLUGINS_ONLY)
  list(APPEND parts csrc/align csrc/simulator csrc/driver csrc/layer)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  execute_process(COMMAND "${Python_EXECUTABLE}" -m pybind11 --cmakedir
                  OUTPUT_VARIABLE pybind11_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_package(pybind11 CONFIG REQUIRED)
endif()

function(pydevmap_add_extension name)
  pybind11_add_module(${name} NO_EXTRAS ${ARGN})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PYDEVMAP_PACKAGE_DIR}")
endfunction()

foreach(part IN LISTS parts)
  if(EXISTS "${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt")
    add_subdirectory(${part})
  endif()
endforeach()
