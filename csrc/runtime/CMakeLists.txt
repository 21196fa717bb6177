# Compiles this folder's C into bitcode for each LLVM, and embeds that in its core.
file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB headers CONFIGURE_DEPENDS *.h ../ir/schedules.h ../machine/*/*.h)
list(TRANSFORM sources PREPEND "-include;" OUTPUT_VARIABLE includes)

foreach(major IN LISTS PYDEVMAP_FOUND_MAJORS)
  set(folder "${PROJECT_BINARY_DIR}/runtime${major}")
  file(MAKE_DIRECTORY "${folder}")
  # RISC-V marks 32-bit arguments as sign-extended, which some targets need and the rest ignore.
  add_custom_command(
    OUTPUT "${folder}/Bitcode.cpp"
    COMMAND "${CLANG_${major}}" --no-default-config --target=riscv64-unknown-elf -march=rv64imac -std=c11
            -ffreestanding -fPIC -O2 -fno-unroll-loops -Wall -Wextra
            "-I${PROJECT_SOURCE_DIR}/csrc" ${includes} -emit-llvm -c -x c /dev/null
            -o "${folder}/runtime.bc"
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${folder}/runtime.bc" "-DOUTPUT=${folder}/Bitcode.cpp"
            -P "${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake"
    DEPENDS ${sources} ${headers} embed.cmake
    VERBATIM)
  add_library(runtime${major} OBJECT "${folder}/Bitcode.cpp")
  target_sources(core${major} PRIVATE Assembly.cpp CallRuntime.cpp $<TARGET_OBJECTS:runtime${major}>)
endforeach()
