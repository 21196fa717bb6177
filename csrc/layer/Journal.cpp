//===- Journal.cpp - The files in which one process reports its launches --===//

#include "layer/Journal.h"

#include <cstdlib>
#include <fcntl.h>
#include <stdexcept>
#include <sys/mman.h>
#include <unistd.h>

namespace pydevmap::layer {

/// A chunk is a whole number of pages of up to 64 KiB.
static constexpr size_t ChunkTallies = 2048;
static constexpr size_t ChunkBytes = ChunkTallies * sizeof(Tally);
static_assert(ChunkBytes % 65536 == 0);

static void require(bool Holds) {
  if (!Holds)
    throw std::runtime_error("cannot write the journal");
}

const char *journalFolder() { return std::getenv("PYDEVMAP_LAYER_FOLDER"); }

int Journal::open(const char *File, int Flags) {
  if (Folder.empty()) {
    require(journalFolder());
    std::string Made = std::string(journalFolder()) + "/process-XXXXXX";
    require(mkdtemp(Made.data()));
    Folder = Made + '/';
  }
  int Descriptor =
      ::open((Folder + File).c_str(), Flags | O_CREAT | O_CLOEXEC, 0600);
  require(Descriptor >= 0);
  return Descriptor;
}

void Journal::write(const char *File, const std::string &Bytes) {
  // After half a text, later ones would get the wrong numbers.
  require(!Broken);
  int Descriptor = open(File, O_WRONLY | O_APPEND);
  Broken =
      ::write(Descriptor, Bytes.data(), Bytes.size()) != ssize_t(Bytes.size());
  close(Descriptor);
  require(!Broken);
}

uint64_t Journal::numberOf(const std::string &Text) {
  if (auto Known = Texts.find(Text); Known != Texts.end())
    return Known->second;
  write("texts", Text + '\0');
  return Texts.emplace(Text, Texts.size()).first->second;
}

Tally &Journal::newTally() {
  if (Tallies % ChunkTallies == 0) {
    off_t Offset = Tallies * sizeof(Tally);
    int Descriptor = open("tallies", O_RDWR);
    // Writing to a hole on a full disk would end the program with SIGBUS.
    void *Mapped = posix_fallocate(Descriptor, Offset, ChunkBytes)
                       ? MAP_FAILED
                       : mmap(nullptr, ChunkBytes, PROT_READ | PROT_WRITE,
                              MAP_SHARED, Descriptor, Offset);
    close(Descriptor);
    require(Mapped != MAP_FAILED);
    Chunk = static_cast<Tally *>(Mapped);
  }
  return Chunk[Tallies++ % ChunkTallies];
}

} // namespace pydevmap::layer
