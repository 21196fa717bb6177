"""Read a column of yes and no, as spreadsheets of many languages save them."""
# ruff: noqa: RUF001

import re
import warnings
from collections.abc import Iterable

from pydevmap.data.numbers import UNKNOWN
from pydevmap.data.sheet import Sheet
from pydevmap.errors import PydevmapWarning

_NO = re.compile(
    "0([.,]0+)?|f|n|no|off|false|falsch|nein|faux|non|falso|não|fals|onwaar|nee|falskt?|usann|nej"
    "|nei|epätosi|ei|väär|fałsz|nie|nepravda|ne|hamis|nem|yanl[ıi]ş|ложь|нет|хибність|ні"
    "|ψευδ[εέηή]ς|όχι|salah|tidak|否|假|偽|いいえ|거짓"
)
_YES = re.compile(
    "1([.,]0+)?|t|y|x|yes|on|noisy|true|wahr|ja|vrai|oui|verdadei?ro|vero|s[iíì]|sim|waar|san[dtn]"
    "|tosi|kyllä|pra[vw]da|tak|ano|igaz|igen|doğru|[иі]стина|да|так|αληθ[εέηή]ς|ναι|benar|是|真"
    "|はい|참"
)


def read_booleans(cells: Iterable[str]) -> list[bool]:
    """Return False for each word for no and each blank; anything else is a mark."""
    return [word not in UNKNOWN and not _NO.fullmatch(word) for word in map(str.lower, cells)]


def warn_of_unknown_words(sheet: Sheet, name: str) -> None:
    cells = sheet.cells(name)
    for row, marked in enumerate(read_booleans(cells)):
        if marked and not _YES.fullmatch(cells[row].lower()):
            cause = sheet.error(row, f"`{name}` is {cells[row][:40]!r}, which is taken for yes")
            warnings.warn(str(cause), PydevmapWarning, stacklevel=1)
            return
