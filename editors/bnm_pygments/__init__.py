"""A Pygments lexer for BNM, made from the TextMate grammar so that the two cannot differ."""

import json
import re
from pathlib import Path
from typing import Any

from pygments.lexer import RegexLexer, bygroups
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

GRAMMAR = json.loads(Path(__file__).with_name("bnm.tmLanguage.json").read_text(encoding="utf-8"))

TOKENS = {
    "comment.line.number-sign.bnm": Comment.Single,
    "string.quoted.double.bnm": String.Double,
    "storage.type.bnm": Keyword.Declaration,
    "keyword.control.bnm": Keyword,
    "keyword.other.bnm": Keyword,
    "keyword.operator.bnm": Operator,
    "constant.language.bnm": Keyword.Constant,
    "constant.numeric.bnm": Number,
    "entity.name.function.bnm": Name.Function,
    "entity.name.type.bnm": Name.Class,
    "support.function.bnm": Name.Function,
    "support.type.unit.bnm": Keyword.Type,
}


def translate(rule: dict[str, Any]) -> tuple[str, Any]:
    """A rule of the grammar as one of Pygments. A group with no scope is white space."""
    if "name" in rule:
        return rule["match"], TOKENS[rule["name"]]
    tokens = [Whitespace] * re.compile(rule["match"]).groups
    for group, capture in rule["captures"].items():
        tokens[int(group) - 1] = TOKENS[capture["name"]]
    return rule["match"], bygroups(*tokens)


class BnmLexer(RegexLexer):  # type: ignore[misc]
    name = "BNM"
    aliases = ["bnm"]
    filenames = ["*.bnm"]
    tokens = {
        "root": [
            *map(translate, GRAMMAR["patterns"]),
            (r"\s", Whitespace),
            (r"\w+", Name),
            (r"[()\[\]{},:;.]", Punctuation),
        ]
    }
