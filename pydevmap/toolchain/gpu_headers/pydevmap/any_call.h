// Host code is only parsed, so a library's function may take any arguments.
#pragma once
#pragma clang system_header

#define PYDEVMAP_CALL(p, name) template <class... A> p##Error_t p##name(A...) { return {}; }
