// The least ELF file that the cluster accepts, for the fuzz targets.

#ifndef PYDEVMAP_FUZZ_MINIMAL_ELF_H
#define PYDEVMAP_FUZZ_MINIMAL_ELF_H

#include <cstddef>
#include <elf.h>
#include <string>

/// Loads and starts \p Code at 0x1c008000, with `kernel` at \p KernelOffset.
inline std::string minimalElf(const std::string &Code, uint32_t KernelOffset) {
  constexpr uint32_t Base = 0x1c008000;
  struct Layout {
    Elf32_Ehdr Header;
    Elf32_Phdr Segment;
    Elf32_Shdr Symbols, Strings;
    Elf32_Sym Kernel;
    char Names[8];
  };
  uint32_t Size = Code.size();
  Layout File{{{0x7f, 'E', 'L', 'F', ELFCLASS32, ELFDATA2LSB},
               ET_EXEC,
               EM_RISCV,
               1,
               Base,
               offsetof(Layout, Segment),
               offsetof(Layout, Symbols),
               0,
               sizeof(Elf32_Ehdr),
               sizeof(Elf32_Phdr),
               1,
               sizeof(Elf32_Shdr),
               2,
               0},
              {PT_LOAD, sizeof(Layout), Base, Base, Size, Size, PF_X, 0},
              {0, SHT_SYMTAB, 0, 0, offsetof(Layout, Kernel), sizeof(Elf32_Sym),
               1, 0, 0, 0},
              {0, SHT_STRTAB, 0, 0, offsetof(Layout, Names), 8, 0, 0, 0, 0},
              {0, Base + KernelOffset, 16, STT_FUNC, 0, 1},
              "kernel"};
  return std::string(reinterpret_cast<const char *>(&File), sizeof File) + Code;
}

#endif
