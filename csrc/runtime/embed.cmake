# Writes the bytes of INPUT to OUTPUT as a C++ array.
file(READ "${INPUT}" digits HEX)
string(REGEX REPLACE "(..)" "0x\\1,\n" elements "${digits}")
file(WRITE "${OUTPUT}" "namespace pydevmap {
alignas(4) extern const unsigned char Bitcode[] = {${elements}};
extern const unsigned BitcodeSize = sizeof Bitcode;
}
")
