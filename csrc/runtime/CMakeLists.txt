# Compiles this folder's C into bitcode for each LLVM, and embeds that in its core.
file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB headers CONFIGURE_DEPENDS *.h)
list(TRANSFORM sources PREPEND "-include;" OUTPUT_VARIABLE includes)

foreach(major IN LISTS PYDEVMAP_FOUND_MAJORS)
  execute_process(COMMAND "${LLVM_CONFIG_${major}}" --bindir
                  OUTPUT_VARIABLE tools OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_program(CLANG_${major} NAMES clang-${major} clang PATHS "${tools}" NO_DEFAULT_PATH)
  find_program(CLANG_${major} NAMES clang-${major})
  # Without a clang of its own, an LLVM reads the bitcode of the one before it.
  if(CLANG_${major})
    set(clang "${CLANG_${major}}")
  elseif(NOT clang)
    message(FATAL_ERROR "pydevmap needs clang ${major} beside LLVM ${major}. "
                        "On Debian or Ubuntu, run: apt-get install clang-${major}")
  endif()

  set(folder "${PROJECT_BINARY_DIR}/runtime${major}")
  file(MAKE_DIRECTORY "${folder}")
  # RISC-V marks 32-bit arguments as sign-extended, which some targets need and the rest ignore.
  add_custom_command(
    OUTPUT "${folder}/Bitcode.cpp"
    COMMAND "${clang}" --no-default-config --target=riscv64-unknown-elf -march=rv64imac -std=c11
            -ffreestanding -fPIC -O2 -Wall -Wextra ${includes} -emit-llvm -c -x c /dev/null
            -o "${folder}/runtime.bc"
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${folder}/runtime.bc" "-DOUTPUT=${folder}/Bitcode.cpp"
            -P "${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake"
    DEPENDS ${sources} ${headers} embed.cmake
    VERBATIM)
  add_library(runtime${major} OBJECT "${folder}/Bitcode.cpp")
  target_sources(core${major} PRIVATE CallRuntime.cpp $<TARGET_OBJECTS:runtime${major}>)
endforeach()
