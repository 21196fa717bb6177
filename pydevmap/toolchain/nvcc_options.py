"""Put nvcc's and hipcc's own spellings of options in clang's words."""

import re
from collections.abc import Iterator, Sequence

_LISTS = {
    **dict.fromkeys(("-I", "--include-path"), "-I"),
    **dict.fromkeys(("-D", "--define-macro"), "-D"),
    **dict.fromkeys(("-U", "--undefine-macro"), "-U"),
    **dict.fromkeys(("-isystem", "--system-include"), "-isystem"),
    **dict.fromkeys(("-include", "--pre-include"), "-include"),
}
_NAMES_GPU = ("-arch", "--gpu-architecture", "-gencode", "--generate-code", "-code", "--gpu-code")
_FOR_HOST_COMPILER = ("-Xcompiler", "--compiler-options")
_FOR_OTHER_TOOLS = (
    *("-Xptxas", "--ptxas-options", "-Xnvlink", "--nvlink-options", "-Xlinker", "--linker-options"),
    *("-Xcudafe", "-Xfatbin", "-ccbin", "--compiler-bindir", "-maxrregcount", "--maxrregcount"),
    *("-rdc", "--relocatable-device-code", "-default-stream", "--default-stream"),
    *("-cudart", "--cudart", "--threads", "-ftz", "--ftz", "-fmad", "--fmad"),
    *("-prec-div", "--prec-div", "-prec-sqrt", "--prec-sqrt", "-diag-suppress", "--diag-suppress"),
)
NVCC_WITH_VALUE = (
    *(*_LISTS, *_NAMES_GPU, *_FOR_HOST_COMPILER, *_FOR_OTHER_TOOLS),
    *("-std", "--std", "-x", "--x"),
)
_WITHOUT_EFFECT = re.compile(
    r"--?(use_fast_math|expt-relaxed-constexpr|(expt-)?extended-lambda|lineinfo"
    r"|generate-line-info|forward-unknown-to-host-compiler)"
)
_LIST_ITEM = re.compile(r'(?:\\.|"[^"]*"|[^,])+')


def _items(value: str) -> list[str]:
    return [item.replace("\\,", ",") for item in _LIST_ITEM.findall(value)]


def from_nvcc(words: Sequence[str], *, among_clangs: bool = False) -> Iterator[str]:
    """With `among_clangs`, an option that both compilers have keeps clang's meaning."""
    remaining = iter(words)
    for word in remaining:
        name, joined, value = word.partition("=")
        if word[:2] in _LISTS and name not in _LISTS:
            name, joined, value = word[:2], "=", word[2:]
        if _WITHOUT_EFFECT.fullmatch(word):
            continue
        if name not in NVCC_WITH_VALUE or (among_clangs and name in _LISTS.values()):
            yield word
            continue
        value = value if joined else next(remaining, "")
        if name in _LISTS:
            for item in _items(value):
                yield from (_LISTS[name], item)
        elif name in _NAMES_GPU:
            # Of arch=compute_80,code=sm_86, the card is the second.
            if gpus := re.findall(r"sm_(\d+[af]?)", value) or re.findall(r"_(\d+[af]?)", value):
                yield f"--offload-arch=sm_{gpus[0]}"
        elif name in _FOR_HOST_COMPILER:
            yield from (flag for item in _items(value.strip('"')) for flag in item.split())
        elif name in ("-std", "--std"):
            yield f"-std={value}"
        elif name in ("-x", "--x"):
            yield from ("-x", "cuda" if value == "cu" else value)


def from_hipcc(words: Sequence[str]) -> list[str]:
    return [re.sub("^--amdgpu-target=", "--offload-arch=", word) for word in words]
