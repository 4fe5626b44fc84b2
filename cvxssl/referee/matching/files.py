"""Is a valid certificate about the rows of a data file, and about the weights in another file?"""

from dataclasses import dataclass, replace

from cvxssl.api.linear_model import LinearModel, details_of, link_of, load_model
from cvxssl.api.problem import data_of
from cvxssl.api.verification.claims import match_claim
from cvxssl.api.verification.documents import adding, invalid_because
from cvxssl.checker import Verdict, require, states_expressions
from cvxssl.checker.reading import Document
from cvxssl.errors import InputError
from cvxssl.learn.task import Settings
from cvxssl.model.responses import log_odds_of
from cvxssl.model.surrogates import model_surrogate
from cvxssl.referee.audit.case import model_of
from cvxssl.referee.audit.reading import read_weights
from cvxssl.referee.audit.weights import WeightsFile
from cvxssl.referee.matching.model_files import require_own_fit, require_own_probabilities, require_same_features
from cvxssl.referee.matching.rows import CertifiedRows, certified_rows, rereadable
from cvxssl.tables.columns import Columns


@dataclass(frozen=True)
class GivenFiles:
    """The arguments of ``cvxssl verify --data``. ``units`` and ``intercept_place`` are --units and --intercept."""

    settings: Settings
    model_file: str | None
    units: str | None
    intercept_place: str | None

    def match(self, certificate: Document, verdict: Verdict) -> Verdict:
        """An audit's weights are read as ``cvxssl audit`` reads them. Any other certificate takes a model file."""
        require(
            not states_expressions(certificate),
            "it states expressions, and not rows. Match it by verify(path, problem) in Python",
        )
        is_supplied = certificate["problem"]["baseline"] is not None
        require(not is_supplied, "its baseline was supplied, and is not the supervised fit of a data file")
        is_about_weights = self.model_file is not None and certificate["claim"]["kind"] == "audit"
        if self._has_weight_flags and not is_about_weights:
            raise InputError("--units and --intercept are for the --model of an audit's certificate.")

        with rereadable(self.settings) as settings:
            if self.model_file is None:
                rows = certified_rows(settings, certificate, verdict.fingerprint, Columns())
                return _match_rows(certificate, verdict, rows, None)
            if is_about_weights:
                return self._match_weights(certificate, verdict, settings, read_weights(self.model_file))
            return _match_model(certificate, verdict, settings, load_model(self.model_file))

    @property
    def _has_weight_flags(self) -> bool:
        return bool(self.units or self.intercept_place)

    def _match_weights(
        self, certificate: Document, verdict: Verdict, settings: Settings, weights: WeightsFile
    ) -> Verdict:
        scaling = weights.scaling or Columns()
        settings = replace(settings, label=settings.label or weights.stated.get("label_column"))
        settings = settings.for_model(scaling, settings.data)
        rows = certified_rows(settings, certificate, verdict.fingerprint, Columns(encoding=scaling.encoding))
        data = data_of(rows.problem)
        surrogate = model_surrogate(data.surrogate)
        saved = weights.stated.get("model")
        try:
            model, notes = model_of(weights, rows.scaled, surrogate, self.units, self.intercept_place)
        except InputError as error:
            if saved is None or self._has_weight_flags:  # The flags may be at fault.
                raise
            raise invalid_because("it cannot be about the given model", error) from error
        verdict = adding(_match_rows(certificate, verdict, rows, model), *notes)
        if saved is None:
            return verdict

        require_own_probabilities(saved)
        details = details_of(saved)
        if details.columns.names or details.columns.source:  # Otherwise it is audited as numbers without names are.
            _, _, order = weights.matched(rows.scaled.columns, weights.table.shape, self.intercept_place)
            require_same_features(saved, settings, rows.unscaled, order)
        same_link = saved.surrogate == surrogate and details.log_odds == log_odds_of(data.surrogate, data.loss)
        if link_of(saved) is None or same_link:
            return verdict
        return adding(verdict, "That model's probabilities come from another loss or surrogate than the certificate's.")


def _match_model(certificate: Document, verdict: Verdict, settings: Settings, model: LinearModel) -> Verdict:
    columns = details_of(model).columns
    settings = settings.for_model(columns, settings.data)
    rows = certified_rows(settings, certificate, verdict.fingerprint, columns, model)
    verdict = _match_rows(certificate, verdict, rows, model)
    require_same_features(model, settings, rows.unscaled, slice(None))
    require_own_probabilities(model)
    if certificate["claim"]["kind"] == "fit":
        require_own_fit(model, data_of(rows.problem), rows.unscaled)
    return verdict


def _match_rows(certificate: Document, verdict: Verdict, rows: CertifiedRows, model: LinearModel | None) -> Verdict:
    verdict = adding(verdict, _how_they_were_read(rows.scaled.columns))
    return match_claim(certificate, verdict, rows.problem, model)


def _how_they_were_read(columns: Columns) -> str:
    """The flags may come from the model or from a guess, so the verdict states them."""
    opening = "It is about the rows of the data file"
    flags = [f"--{flag.replace('_', '-')} {value!r}" for flag, value in columns.source["flags"].items()]
    if flags:
        opening += f", read with {' '.join(flags)}"
    is_scaled = columns.scale is not None
    if columns.notes:
        changes = "these changes and scaling" if is_scaled else "these changes"
        return "\n  ".join([f"{opening}, after {changes}:", *columns.notes])
    if is_scaled:
        return f"{opening}, scaled."
    return f"{opening}, as they are."
