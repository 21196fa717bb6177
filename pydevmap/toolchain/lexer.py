"""A source file's tokens and preprocessor directives, with their byte ranges.

libclang gives the same tokens, but through its bindings takes longer than a compile.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_SPLICE = rb"(?:\\[ \t]*(?:\r\n|\n|\r))"
_TOKEN = rb"""
    (?P<skipped> \A\xef\xbb\xbf | SPLICE
              | / SPLICE* \* .*? (?:\* SPLICE* /|\Z) | / SPLICE* / (?:SPLICE|[^\r\n])* )
  | (?P<line_end> \r\n|\n|\r )
  | (?:u8|[uUL])? (?: RAW | "(?:SPLICE|\\SPLICE*[^\r\n]|[^"\r\n])*"?
                         | '(?:SPLICE|\\SPLICE*[^\r\n]|[^'\r\n])*'? )
  | \.?\d (?:SPLICE* (?:[eEpP][-+]|'\w|[\w.]))*
  | (?P<name> (?:[\w$\x80-\xff]|SPLICE+(?=\w))+ )
  | <<= | >>= | <=> | \.\.\. | -> | :: | \+\+ | -- | << | >> | && | \|\| | \#\# | %:%: | %:
  | [-+*/%&|^<>=!]= | \S
"""
_RAW_STRING = rb'R"(?P<fence>[^\s()\\]{0,16})\(.*?\)(?P=fence)"'
_TOKENS = re.compile(
    _TOKEN.replace(b"SPLICE", _SPLICE).replace(b"RAW", _RAW_STRING), re.VERBOSE | re.DOTALL
)
# The keywords that can stand before a parenthesis or an angle bracket in a loop's bounds.
_KEYWORDS = {"sizeof", "static_cast", "char", "short", "int", "long", "signed", "unsigned"}


@dataclass(frozen=True)
class Token:
    text: str
    start: int
    end: int
    line: int
    is_name: bool
    directive: int | None
    """The index of the `#` that opens the directive around this token."""


def tokens_of(content: bytes) -> Iterator[Token]:
    """Yield the tokens as written, without comments: no macro is expanded, no branch left out."""
    count, line, starts_line, directive = 0, 1, True, None
    for found in _TOKENS.finditer(content):
        if found["line_end"]:
            line, starts_line, directive = line + 1, True, None
            continue
        if not found["skipped"]:
            spelling = re.sub(_SPLICE, b"", found[0]) if b"\\" in found[0] else found[0]
            text = spelling.decode(errors="surrogateescape")
            if starts_line and text in ("#", "%:"):
                directive = count
            count, starts_line = count + 1, False
            is_name = bool(found["name"]) and text not in _KEYWORDS
            yield Token(text, found.start(), found.end(), line, is_name, directive)
        line += len((found[0] + b" ").splitlines()) - 1


def without_comments(source: str) -> str:
    """Keep each token on its line, and apart from those that it was apart from."""
    pieces: list[str] = []
    line, end = 1, 0
    for token in tokens_of(source.encode(errors="surrogateescape")):
        pieces += "\n" * (token.line - line) or " " * (token.start > end), token.text
        line, end = token.line, token.end
    return "".join(pieces)
