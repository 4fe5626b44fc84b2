"""A paper's table of one measure, as LaTeX, Markdown or CSV: a row for each setting, and a column for each method."""

import io
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from cvxssl.referee.compare.entries import SUPERVISED
from cvxssl.referee.compare.latex import as_latex
from cvxssl.referee.compare.summary import LEVEL, TEST, TESTED, setting_keys, signs
from cvxssl.tables.files.labels import as_cell
from cvxssl.tables.writing import write_csv

_HEADINGS = {"data": "Data", "n_labeled": "Labeled", "n_unlabeled": "Unlabeled"}
#: From here on, a mean is written with an exponent.
_LARGE = 1e4


@dataclass(frozen=True, kw_only=True)
class _Markup:
    """How a language writes a user's text, and the marks. ``attached`` is the template of the marks after a mean."""

    text: Callable[[str], str]
    lower: str
    higher: str
    failed: str
    attached: str = "{}"


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&$]", r"\\\g<0>", text)


_LATEX = _Markup(
    text=as_latex, lower=r"$^{\downarrow}$", higher=r"$^{\uparrow}$", failed=r"$^{\dagger}$", attached=r"\rlap{{{}}}"
)
_MARKDOWN = _Markup(text=_as_markdown, lower="↓", higher="↑", failed="†", attached=" {}")
_CSV = _Markup(text=str, lower="'lower'", higher="'higher'", failed="")


def formatted_mean(value: float) -> str:
    if math.isnan(value):
        return "-"
    if value < _LARGE:
        return f"{value:.3f}"
    return f"{value:.2e}"


@dataclass(frozen=True, eq=False)
class PaperTable:
    """``titles`` has each method's heading, in order. The caption is ``opening``, the marks' meaning, and ``notes``."""

    summary: pd.DataFrame
    measure: str
    titles: dict[str, str]
    opening: str
    notes: list[str]

    def latex(self) -> str:
        head, *body = (" & ".join(row) + r" \\" for row in self._cells(_LATEX))
        lines = [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table}",
            r"\centering",
            r"\caption{" + self._caption(_LATEX) + "}",
            r"\smallskip",
            r"\begin{tabular}{" + "".join(self._alignments(left="l", right="r")) + "}",
            r"\toprule",
            head,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def markdown(self) -> str:
        head, *body = self._cells(_MARKDOWN)
        rows = [head, self._alignments(left="---", right="---:"), *body]
        lines = [f"| {' | '.join(row)} |" for row in rows]
        return "\n".join([*lines, "", self._caption(_MARKDOWN), ""])

    def csv(self) -> str:
        """Numbers stay numbers, so each method's mark, p-value and failures have columns of their own."""
        parts = self._csv_parts()
        columns = [(SUPERVISED, "")]
        for method in self.titles:
            if method != SUPERVISED:
                columns += [(method, suffix) for suffix in parts]
        headings = [as_cell(self.titles[method] + suffix) for method, suffix in columns]
        rows: list[list[object]] = [[*self._setting_headings(), *headings, "Caption"]]
        caption = self._caption(_CSV)
        for setting, row_of in self._settings():
            values = [parts[suffix].get(row_of.get(method)) for method, suffix in columns]
            cells = ["" if pd.isna(value) else value for value in values]
            rows.append([*map(as_cell, setting), *cells, caption])
            caption = ""  # It stands in the first row only.
        stream = io.StringIO()
        write_csv(stream, rows)
        return stream.getvalue()

    def _csv_parts(self) -> dict[str, pd.Series]:
        """The values of each of a method's columns, by what follows its title in the heading."""
        summary = self.summary
        parts = {"": summary[self.measure]}
        if self.measure in TESTED:
            parts[": against supervised"] = self._signs.map({-1: "lower", 1: "higher"})
            parts[": p"] = summary[f"{self.measure}_p"]
        if summary["n_failed"].any():
            parts[": failed splits"] = summary["n_failed"]
        return parts

    @cached_property
    def _signs(self) -> pd.Series:
        return signs(self.summary, self.measure)

    def _setting_headings(self) -> list[str]:
        return [_HEADINGS[key] for key in setting_keys(self.summary)]

    def _alignments(self, left: str, right: str) -> list[str]:
        """Only the names of the data sets stand on the left."""
        alignments = [right] * (len(setting_keys(self.summary)) + len(self.titles))
        if "data" in self.summary:
            alignments[0] = left
        return alignments

    def _settings(self) -> list[tuple[tuple[str | int, ...], dict[str, int]]]:
        """Each setting, with the row of the summary for each of its methods."""
        groups = self.summary.groupby(setting_keys(self.summary), sort=False)["method"]
        return [(setting, dict(zip(methods, methods.index, strict=True))) for setting, methods in groups]

    def _cells(self, markup: _Markup) -> list[list[str]]:
        rows = [[*self._setting_headings(), *map(markup.text, self.titles.values())]]
        for setting, row_of in self._settings():
            names = [markup.text(str(part)) for part in setting]
            means = [self._mean(row_of.get(method), markup) for method in self.titles]
            rows.append(names + means)
        return rows

    def _mean(self, row: int | None, markup: _Markup) -> str:
        if row is None:  # The method took no part in this setting.
            return "-"
        marks = {-1: markup.lower, 0: "", 1: markup.higher}[self._signs[row]]
        if self.summary["n_failed"][row]:
            marks += markup.failed
        mean = formatted_mean(self.summary[self.measure][row])
        if marks:
            return mean + markup.attached.format(marks)
        return mean

    def _caption(self, markup: _Markup) -> str:
        sentences = [markup.text(self.opening)]
        if self.measure in TESTED:
            meaning = (
                f"mark a mean that is lower or higher than the supervised fit's by {TEST}, paired by split and "
                f"two-sided at {LEVEL:.0%}, with no correction for the number of comparisons."
            )
            sentences.append(f"{markup.lower} and {markup.higher} {markup.text(meaning)}")
        else:
            sentences.append("No test is made, since all splits are measured on nearly the same rows.")
        if self.summary["n_failed"].any():
            sentences.append(f"{markup.failed} Some fits failed, and their splits are left out.".strip())
        sentences += map(markup.text, self.notes)
        return " ".join(sentences)
