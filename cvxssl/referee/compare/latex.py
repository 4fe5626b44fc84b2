"""A user's text, so that LaTeX sets it as text."""

import re

_SYMBOLS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
#: Braces keep ` out of ligatures, and [ and * from being read as part of the line break before them.
_LATEX = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {c: f"{{{c}}}" for c in "[]*`"}
    | {c: f"\\text{name}{{}}" for c, name in _SYMBOLS.items()}
    | {'"': '\\texttt{"}'}
)
#: pdfLaTeX has these in formulas only. Greek words are left to an engine that has the script.
_MATH = {
    character: f"\\{name}"
    for characters, names in (
        ("αβγδεζηθικλμ", "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu"),
        ("νξπρστυφχψω", "nu xi pi rho sigma tau upsilon varphi chi psi omega"),
        ("ΓΔΘΛΞΠΣΦΨΩ", "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"),
        ("≤≥≠≈∞ℓ", "leq geq neq approx infty ell"),
    )
    for character, name in zip(characters, names.split(), strict=True)
} | {"\N{MINUS SIGN}": "-"}
_GREEK = "[\u0370-\u03ff\u1f00-\u1fff]"
_ALONE = re.compile(f"(?!(?<={_GREEK}){_GREEK}|{_GREEK}{{2}})[{''.join(_MATH)}]")


def as_latex(text: str) -> str:
    unjoined = re.sub(r"([-',])(?=\1)", r"\1{}", text.translate(_LATEX))
    return _ALONE.sub(lambda found: f"\\ensuremath{{{_MATH[found[0]]}}}", unjoined)
