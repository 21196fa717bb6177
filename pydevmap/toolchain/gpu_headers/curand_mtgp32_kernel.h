// Clang includes this header, which only a toolkit with cuRAND has.
