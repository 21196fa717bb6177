"""Put any text, such as a user's file name, safely inside a C comment."""

import re

from pydevmap.data.text import printable


def comment_text(text: str) -> str:
    """Letters of any script stay; nothing can end the comment, splice lines or form a trigraph."""
    return re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0> ", printable(text))
