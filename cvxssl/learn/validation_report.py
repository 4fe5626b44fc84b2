"""A cross-validation in words, and as plain values."""

from itertools import product

from scipy.stats import binomtest

from cvxssl.learn.held_out import FITS, HeldOut
from cvxssl.solving.reports import wrapped

_NAMES = {"error": "error", "absolute_error": "levels off", "log_loss": "log-loss", "loss": "loss"}
#: Two fits err alike if, with 95% confidence, just one of them is right on at most this share of the rows.
_ALIKE = 0.01


def as_fields(cv: HeldOut) -> dict[str, object]:
    """The figures at the penalty that was taken and, if it was chosen, at each that was tried."""
    fields = {"folds": cv.n_folds, "folds_finished": len(cv.improved), "n_tested": cv.n_tested, "stopped": cv.stopped}
    if not cv.measures:
        return {**fields, **dict.fromkeys([*FITS, "only_right", "p_value", "better", "alphas"])}
    tried = None
    if cv.is_choice:
        tried = [{"alpha": alpha, **cv.means(place)} for place, alpha in enumerate(cv.alphas)]
    return {
        **fields,
        **cv.means(cv.chosen),
        "only_right": dict(zip(FITS, cv.only_right, strict=True)),
        "p_value": cv.p_value,
        "better": cv.better,
        "alphas": tried,
    }


def as_text(cv: HeldOut) -> str:
    if not cv.measures:
        text = f"Cross-validation has no figures: {cv.stopped}."
        if cv.is_choice:
            text += f" Alpha is the default, {cv.alpha:g}."
        return wrapped(text)
    opening = [f"Cross-validation: {cv.n_folds} folds of the labeled rows, with all unlabeled rows in each fit."]
    if cv.stopped:
        opening.append(f"The figures cover only {len(cv.improved)} of the folds: {cv.stopped}.")
    if cv.n_alone:
        opening.append(
            f"{cv.n_alone} class(es) have one labeled row, which is never held out. The figures omit their mistakes."
        )
    closing = []
    if cv.is_choice:
        closing += _choice(cv)
    closing.append(_verdict(cv))
    return "\n".join([*map(wrapped, opening), *_table(cv), *map(wrapped, closing)])


def _table(cv: HeldOut) -> list[str]:
    """A row for each alpha, and a column for each fit and measure."""
    columns = list(product(FITS, cv.measures))
    lines = [
        _table_line("", [fit for fit, _ in columns]),
        _table_line("alpha", [_NAMES[measure] for _, measure in columns]),
    ]
    for place, alpha in enumerate(cv.alphas):
        means = cv.means(place)
        line = _table_line(f"{alpha:g}", [f"{means[fit][measure]:.3f}" for fit, measure in columns])
        if cv.is_choice and place == cv.chosen:
            line += "  <- chosen"
        lines.append(line)
    return lines


def _table_line(first: str, cells: list[str]) -> str:
    return f"  {first:<7}" + "".join(f"{cell:>12}" for cell in cells)


def _choice(cv: HeldOut) -> list[str]:
    criteria = " and then its ".join(_NAMES[name] for name in cv.criteria)
    text = (
        f"Chose alpha = {cv.alpha:g}, by the pessimistic fit's {criteria}. The same rows chose it and measured it, so "
        "its figures are optimistic, and favour that fit."
    )
    if cv.alpha != cv.default_alpha:
        text += f" With few labels the choice is noisy, and the default, {cv.default_alpha:g}, may do better."
    if cv.chosen == 0:
        return [text, "No smaller alpha was tried. One may do better."]
    if cv.chosen == len(cv.alphas) - 1:
        return [text, "No larger alpha was tried. One may do better."]
    return [text]


def _verdict(cv: HeldOut) -> str:
    if not cv.improved[:, cv.chosen].any():
        return "No fold had a proven gain, so the two fits were the same in each, and there is nothing to tell apart."
    wins, losses = cv.only_right
    counts = (
        f"Of {cv.n_tested:,} held-out rows, {wins:,} are right under the pessimistic fit alone, and {losses:,} under "
        f"the supervised fit alone (sign test, p = {cv.p_value:.2g})."
    )
    if cv.log_loss_change is not None:
        change, standard_error = cv.log_loss_change
        counts += f" The pessimistic fit changes the log-loss by {change:+.3f} (standard error {standard_error:.3f})."
    if cv.better:
        return f"The {cv.better} fit has the lower error, by more than chance explains. {counts}"
    if binomtest(wins + losses, cv.n_tested).proportion_ci().high <= _ALIKE:
        return f"The two fits' errors are within {_ALIKE:g} of each other, with 95% confidence. {counts}"
    return f"The labels are too few to tell the two fits apart by their errors. {counts}"
