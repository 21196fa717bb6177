"""Put any text, such as a user's file name, safely inside a C comment."""

import re


def comment_text(text: str) -> str:
    """Letters of any script stay; nothing can end the comment, splice lines or form a trigraph."""
    printable = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0> ", printable)
