# The wrapper links no LLVM, and no shared libstdc++: loading either would slow every compile.
add_executable(pydevmap-cc Arguments.cpp Compiler.cpp Dependencies.cpp Files.cpp Identity.cpp
                           Invocation.cpp Linking.cpp Main.cpp OffloadArch.cpp Package.cpp
                           Process.cpp ResponseFile.cpp Settings.cpp Tools.cpp
                           ../linking/Outline.cpp)
target_compile_options(pydevmap-cc PRIVATE -ffunction-sections -fdata-sections)
target_link_options(pydevmap-cc PRIVATE -Wl,--gc-sections,--as-needed)
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" HAVE_STATIC_LIBSTDCXX)
if(HAVE_STATIC_LIBSTDCXX)
  target_link_options(pydevmap-cc PRIVATE -static-libstdc++ -static-libgcc)
endif()
list(GET PYDEVMAP_FOUND_MAJORS 0 default_major)
target_compile_definitions(pydevmap-cc PRIVATE PYDEVMAP_DEFAULT_MAJOR=${default_major}
                           PYDEVMAP_PYTHON="python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}")
if(PYDEVMAP_PACKAGE_DIR STREQUAL "${PROJECT_SOURCE_DIR}/pydevmap")
  # An editable install copies the wrapper into the environment and leaves the package here.
  target_compile_definitions(pydevmap-cc PRIVATE PYDEVMAP_CHECKOUT="${PYDEVMAP_PACKAGE_DIR}")
endif()
set_target_properties(pydevmap-cc PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PYDEVMAP_PACKAGE_DIR}/bin")

# The names with clang in them are for Makefiles that look at $(CC); Tools.h explains the rest.
# A wheel cannot hold a symbolic link. Renaming replaces a copy that is running.
foreach(name c++ fc clang clang++ clang-scan-deps llvm-ar llvm-ranlib llvm-nm gcc-ar gcc-ranlib)
  set(copy "${PYDEVMAP_PACKAGE_DIR}/bin/pydevmap-${name}")
  add_custom_command(TARGET pydevmap-cc POST_BUILD
                     COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_FILE:pydevmap-cc>" "${copy}.new"
                     COMMAND "${CMAKE_COMMAND}" -E rename "${copy}.new" "${copy}"
                     BYPRODUCTS "${copy}" VERBATIM)
endforeach()
