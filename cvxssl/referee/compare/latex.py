"""A user's text, so that LaTeX sets it as text."""

import re

from pylatexenc.latexencode import RULE_REGEX, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

_GREEK = "\u0370-\u03ff\u1f00-\u1fff"
#: (pattern, replacement), where pylatexenc's own table does not serve.
_EXCEPTIONS = [
    # Words are left to an engine that has their script. A single Greek letter, and ℓ, are set as formulas.
    (rf"[{_GREEK}]{{2,}}|[^\W\x00-\x7fℓ{_GREEK}]", r"\g<0>"),
    # [ and * would be read as part of the line break before them, and the others would join in ligatures.
    (r"[\[\]*`]|([-',])(?=\1)", r"{\g<0>}"),
    # The default font has other signs in these places.
    (r"\|", r"{\\textbar}"),
    ('"', r'\\texttt{"}'),
]
_OWN_RULE = UnicodeToLatexConversionRule(
    RULE_REGEX,
    [(re.compile(pattern), replacement) for pattern, replacement in _EXCEPTIONS],
    replacement_latex_protection="none",
)
_ENCODER = UnicodeToLatexEncoder(conversion_rules=[_OWN_RULE, "defaults"], unknown_char_warning=False)

as_latex = _ENCODER.unicode_to_latex
