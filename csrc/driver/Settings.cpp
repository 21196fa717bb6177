//===- Settings.cpp - How a file was compiled, for `report` to check later ===//

#include "driver/Settings.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdio>

namespace pydevmap::driver {
namespace {

/// zlib's, so that Python can check it quickly.
uint32_t crc32(std::string_view Bytes) {
  std::array<uint32_t, 256> Table;
  for (uint32_t Index = 0; Index < Table.size(); ++Index) {
    uint32_t Entry = Index;
    for (int Bit = 0; Bit < 8; ++Bit)
      Entry = Entry >> 1 ^ (Entry & 1 ? 0xEDB88320 : 0);
    Table[Index] = Entry;
  }
  uint32_t Sum = ~0u;
  for (unsigned char Byte : Bytes)
    Sum = Sum >> 8 ^ Table[(Sum ^ Byte) & 0xFF];
  return ~Sum;
}

std::string percentEncoded(const std::string &Text) {
  std::string Encoded;
  for (unsigned char Byte : Text) {
    char Piece[4];
    bool Plain = std::isalnum(Byte) || contains("/._-", std::string(1, Byte));
    std::snprintf(Piece, sizeof Piece, Plain ? "%c" : "%%%02X", Byte);
    Encoded += Piece;
  }
  return Encoded;
}

} // namespace

std::string describeSettings(const Options &Own, const Words &Files,
                             const Arguments &Rest) {
  std::string Text;
  for (const auto &[Name, Value] : Own.forPlugin()) {
    if (Value.empty() || (Name == "mode" && Value == Options().Mode))
      continue;
    Text += (Text.empty() ? "" : ",") + Name + '=' +
            percentEncoded(Rest.mapPrefix(Value));
    if (std::count(Files.begin(), Files.end(), Value))
      Text += ':' + std::to_string(crc32(readFile(Value).value_or("")));
  }
  return Text.empty() ? "" : "pydevmap-settings:" + Text + ';';
}

} // namespace pydevmap::driver
