//===- Sequence.h - A view of numbered tokens -------------------*- C++ -*-===//

#ifndef PYDEVMAP_ALIGN_SEQUENCE_H
#define PYDEVMAP_ALIGN_SEQUENCE_H

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace pydevmap::align {

/// A token's number, below the size of the alphabet.
using Symbol = uint32_t;

class Sequence {
public:
  Sequence(const Symbol *Data, size_t Size) : Data(Data), Size(Size) {}
  Sequence(const std::vector<Symbol> &Symbols)
      : Sequence(Symbols.data(), Symbols.size()) {}

  size_t size() const { return Size; }
  bool empty() const { return Size == 0; }
  const Symbol *begin() const { return Data; }
  const Symbol *end() const { return Data + Size; }
  Symbol operator[](size_t I) const { return Data[I]; }

  /// At most \p Count symbols from \p Start on; none if that is past the end.
  Sequence slice(size_t Start, size_t Count = SIZE_MAX) const {
    Start = std::min(Start, Size);
    return {Data + Start, std::min(Count, Size - Start)};
  }

private:
  const Symbol *Data;
  size_t Size;
};

} // namespace pydevmap::align

#endif
