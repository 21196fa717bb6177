"""A source file's tokens and preprocessor directives, with their byte ranges."""

import re
from dataclasses import dataclass
from pathlib import Path

from pydevmap.errors import PydevmapError
from pydevmap.toolchain.libclang import bindings

_SINGLE_FILE_PARSE = 0x400
_SPLICE = re.compile(rb"\\[ \t]*(\r\n|\n|\r)")


@dataclass(frozen=True)
class Token:
    text: str
    start: int
    end: int
    line: int
    is_name: bool
    directive: int | None
    """The index of the `#` that opens the directive around this token."""


def lex(path: Path, content: bytes) -> list[Token]:
    """Return the tokens as written, without comments: no macro is expanded, no branch left out."""
    clang = bindings()
    name = "source.c" if path.suffix in (".c", ".cl") else "source.cpp"
    # Other bytes become letters, so that any encoding lexes and offsets still count bytes.
    plain = re.sub(rb"[\x80-\xff\x00]", b"x", re.sub(rb"^\xef\xbb\xbf", b"   ", content))
    try:
        unit = clang.Index.create().parse(
            name,
            unsaved_files=[(name, plain.decode())],
            options=_SINGLE_FILE_PARSE | clang.TranslationUnit.PARSE_SKIP_FUNCTION_BODIES,
        )
    except clang.TranslationUnitLoadError as error:
        raise PydevmapError(f"{path}: libclang cannot read it") from error

    tokens: list[Token] = []
    previous_end, starts_line, directive = 0, True, None
    for token in unit.get_tokens(extent=unit.get_extent(name, (0, len(plain)))):
        extent, kind = token.extent, token.kind
        start, end = extent.start.offset, extent.end.offset
        if re.search(rb"[\r\n]", _SPLICE.sub(b"", plain[previous_end:start])):
            starts_line, directive = True, None
        previous_end = end
        if kind == clang.TokenKind.COMMENT:
            continue
        text = _SPLICE.sub(b"", content[start:end]).decode(errors="surrogateescape")
        if starts_line and text in ("#", "%:"):
            directive = len(tokens)
        starts_line = False
        is_name = kind == clang.TokenKind.IDENTIFIER
        tokens.append(Token(text, start, end, extent.start.line, is_name, directive))
    return tokens
