"""Stan as it was written before 2.33, in today's syntax. Every statement stays on its line."""

import re

# The first branch keeps strings and includes whole, so that a `#` or `//` in them starts nothing.
COMMENT = re.compile(r'("[^"\n]*"|#include[^\n]*)|//[^\n]*|#[^\n]*|/\*.*?\*/', re.DOTALL)
INDEX = r"\[(?:[^][;]|\[(?:[^][;]|\[[^][;]*\])*\])*\]"
TYPE = (
    r"\b(?:int|real|complex|(?:row_|unit_)?vector|(?:cov_|corr_)?matrix|simplex"
    r"|(?:positive_)?ordered|cholesky_factor_(?:cov|corr))\b"
)
REWRITES = (
    (rf"({TYPE})\s*(\[[\s,]*\])", r"array\2 \1"),  # real[,] in a function's signature
    (rf"({TYPE}(?:\s*<[^;>]*>)?(?:\s*{INDEX})?\s*\b\w+\s*)({INDEX})", r"array\2 \1"),  # real x[N]
    (rf"((?:[;{{}})]|\belse\b)\s*\w+\s*(?:{INDEX}\s*)*)<-", r"\1="),
    (r"\bincrement_log_prob\b", "target += "),
)


def without_comments(text: str) -> str:
    return COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)


def modernised(text: str) -> str:
    text = without_comments(text)
    for old, new in REWRITES:
        text = re.sub(old, new, text)
    return text
