"""A paper's table of one measure, as LaTeX, Markdown or CSV: a row for each setting, and a column for each method."""

import io
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress

import pandas as pd

from cvxssl.referee.compare.entries import SUPERVISED
from cvxssl.referee.compare.summary import LEVEL, TEST, TESTED, setting_keys, signs
from cvxssl.tables.files.labels import as_cell
from cvxssl.tables.writing import write_csv

_HEADINGS = {"data": "Data", "n_labeled": "Labeled", "n_unlabeled": "Unlabeled"}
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


def figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}" if value < 1e4 else f"{value:.2e}"


@dataclass(frozen=True, eq=False)
class Table:
    """``titles`` has each method's heading, in order. The caption is ``opening``, the marks' meaning, and ``notes``."""

    summary: pd.DataFrame
    measure: str
    titles: dict[str, str]
    opening: str
    notes: list[str]

    def latex(self) -> str:
        def text(words: str) -> str:
            unjoined = re.sub(r"([-',])(?=\1)", r"\1{}", words.translate(_LATEX))
            return _ALONE.sub(lambda found: f"\\ensuremath{{{_MATH[found[0]]}}}", unjoined)

        marks = ["$^{\\downarrow}$", "$^{\\uparrow}$", "$^{\\dagger}$"]
        head, *body = (" & ".join(row) + " \\\\" for row in self._cells(text, marks, "\\rlap{{{}}}"))
        columns = "".join(
            "l" if key == "data" else "r" for key in [*setting_keys(self.summary), *[""] * len(self.titles)]
        )
        lines = ["% Needs \\usepackage{booktabs}.", "\\begin{table}", "\\centering"]
        lines += [f"\\caption{{{self._caption(text, marks)}}}", "\\smallskip", f"\\begin{{tabular}}{{{columns}}}"]
        return "\n".join(
            [*lines, "\\toprule", head, "\\midrule", *body, "\\bottomrule", "\\end{tabular}", "\\end{table}\n"]
        )

    def markdown(self) -> str:
        def text(words: str) -> str:
            return re.sub(r"[\\`*_\[\]<>|~&$]", r"\\\g<0>", words)

        head, *body = self._cells(text, list("↓↑†"), " {}")
        sides = ["---" if title == "Data" and not place else "---:" for place, title in enumerate(head)]
        lines = (f"| {' | '.join(row)} |" for row in [head, sides, *body])
        return "\n".join([*lines, "", self._caption(text, list("↓↑†")), ""])

    def csv(self) -> str:
        """Numbers stay numbers, so each method's mark, p-value and failures have columns of their own."""
        keys, summary, stream = setting_keys(self.summary), self.summary, io.StringIO()
        parts = {"": summary[self.measure]}
        if self.measure in TESTED:
            parts[": against supervised"] = signs(summary, self.measure).map({-1: "lower", 1: "higher"})
            parts[": p"] = summary[f"{self.measure}_p"]
        parts |= {": failed splits": summary["n_failed"]} if summary["n_failed"].any() else {}
        caption = self._caption(str, ["'lower'", "'higher'", ""])
        columns = [(method, suffix) for method in self.titles for suffix in parts if method != SUPERVISED or not suffix]
        headings = [as_cell(self.titles[method] + suffix) for method, suffix in columns]
        write_csv(stream, [[*map(_HEADINGS.get, keys), *headings, "Caption"]])
        for setting, rows in self._rows():
            cells = [parts[suffix].get(rows.get(method)) for method, suffix in columns]
            write_csv(stream, [[*map(as_cell, setting), *("" if pd.isna(cell) else cell for cell in cells), caption]])
            caption = ""
        return stream.getvalue()

    def _rows(self) -> list[tuple[tuple, dict[str, int]]]:
        """Each setting, with its methods' rows of the summary."""
        groups = self.summary.groupby(setting_keys(self.summary), sort=False)["method"]
        return [(setting, dict(zip(methods, methods.index, strict=True))) for setting, methods in groups]

    def _cells(self, text: Callable[[str], str], marks: list[str], attached: str) -> list[list[str]]:
        summary, sign = self.summary, signs(self.summary, self.measure)

        def cell(row: int | None) -> str:
            if row is None:
                return "-"
            own = "".join(compress(marks, [sign[row] < 0, sign[row] > 0, summary["n_failed"][row] > 0]))
            return figure(summary[self.measure][row]) + (own and attached.format(own))

        head = [*(_HEADINGS[key] for key in setting_keys(summary)), *map(text, self.titles.values())]
        body = [[*(text(str(x)) for x in key), *(cell(rows.get(m)) for m in self.titles)] for key, rows in self._rows()]
        return [head, *body]

    def _caption(self, text: Callable[[str], str], marks: list[str]) -> str:
        test = text("No test is made, since all splits are measured on nearly the same rows.")
        if self.measure in TESTED:
            test = f"{marks[0]} and {marks[1]} " + text(
                f"mark a mean that is lower or higher than the supervised fit's by {TEST}, paired by split and "
                f"two-sided at {LEVEL:.0%}, with no correction for the number of comparisons."
            )
        failed = (
            f"{marks[2]} Some fits failed, and their splits are left out." if self.summary["n_failed"].any() else ""
        )
        return " ".join(filter(None, [text(self.opening), test, failed.strip(), *map(text, self.notes)]))
