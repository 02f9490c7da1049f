"""Tells whether two error messages report one error."""

import re
from difflib import SequenceMatcher

from ..runs.records import Symptom

_SIGN_LENGTH = 120
# What differs between two reports of one error: names, shapes, numbers and dtypes.
_DTYPE_WORDS = r"(?i:(?:dt_)?[qub]*(?:int|float|half|bool|byte|char)\d*(?:_t)?)"
_NAMES = r"""'[^']*'|"[^"]*"|\([^\s()]*\)|\b[a-z]\d+\w*"""
_NUMBERS = r"[\[(][-\d\s,.]*[\])]|0x[0-9a-f]+|-?\b(?:nan|inf)\b|-?\d[\d.e+-]*"
_PARTICULARS = re.compile(rf"{_NAMES}|\b{_DTYPE_WORDS}\b|{_NUMBERS}")
# Temporary paths, UUIDs and hex ids, and long tokens that keep changing between digits and the two cases.
_TOKENS = re.compile(
    r"(?<![\w./])/(?:tmp|var/tmp|dev/shm|(?:private/)?var/folders)/[^\s'\":,)]+"
    r"|(?i:(?<![^\W_])(?=[a-f-]*\d)(?=[\d-]*[a-f])[\da-f]{8,}(?:-[\da-f]{4,})*(?![^\W_]))"
    r"|(?=(?:[A-Za-z\d+/]*?[a-z][A-Z\d][A-Z\d]?[a-z]?[A-Z\d]){3})[A-Za-z\d+/]{20,}=*"
)
_WORDS = re.compile(r"[A-Za-z#+/=]+")
_UNLIKE_A_WORD = re.compile(
    r"(?i:[^aeiouy#]{4}|q[^u]|[jvz][^aeiouy#]|[^aeiou#]x|[jqxz].*[jqxz])|[a-z][A-Z].?[A-Z]|#.+#"
)


def error_sign(message: str) -> str:
    lines = message.strip().splitlines() or [""]
    line = _TOKENS.sub("#", lines[-1 if lines[0].startswith("Traceback") else 0][:400])
    return re.sub(r"#(?:[\s,x×]*#)+", "#", _PARTICULARS.sub("#", line))[:_SIGN_LENGTH]


def same_symptom(a: Symptom, b: Symptom) -> bool:
    """Equal, or errors that differ only in random tokens, which no pattern finds in one message alone."""
    if a == b or not a.kind == b.kind == "error":
        return a == b
    # A stored sign may hold a path that is masked today.
    ours, theirs = (_WORDS.findall(_TOKENS.sub("#", x.sign)) for x in (a, b))
    if _SIGN_LENGTH in (len(a.sign), len(b.sign)) and (whole := min(len(ours), len(theirs)) - 1) > 0:
        ours, theirs = ours[:whole], theirs[:whole]
    return len(ours) == len(theirs) > 1 and all(map(_same_word, ours, theirs))


def _same_word(a: str, b: str) -> bool:
    if a == b or "#" in (a, b):
        return a == b or all("#" in word or _UNLIKE_A_WORD.search(word) for word in (a, b))
    # Two tokens of one kind are as long as each other, and have little else in common.
    as_long = len(a) == len(b) > 5 or ("#" in a + b and abs(len(a) - len(b)) <= 4 < len(max(a, b, key=len)))
    unlike = SequenceMatcher(None, a, b).ratio() < 0.6
    return as_long and unlike and any(map(_UNLIKE_A_WORD.search, (a, b)))
