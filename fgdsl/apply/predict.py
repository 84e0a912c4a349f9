"""The user's rows, each with the posteriors and best values of what it leaves unknown."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fgdsl.apply.predict_cases import Answers, Predictor
from fgdsl.arrays import Bools, Floats, Ints, dot, run_starts, starts_of
from fgdsl.data.annotate import Coded, Column, Placement, annotate, read_placed
from fgdsl.data.fields import Field, fields_of
from fgdsl.data.spelling import counted, listed
from fgdsl.errors import Error, check_limit, did_you_mean
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.sketch import evidence_of
from fgdsl.model.dataset import MISSING, Dataset
from fgdsl.model.graph import Graph
from fgdsl.model.limits import check_memory
from fgdsl.model.options import FitOptions
from fgdsl.model.schema import Schema
from fgdsl.progress import announce

if TYPE_CHECKING:
    import polars

_MOST_COLUMNS = 100_000


@dataclass(frozen=True, eq=False)
class Prediction:
    frame: "polars.DataFrame | None"  # None if it went to a file
    accuracy: float | None  # the share of the target's filled cells that `best` got right
    scored: float  # the weight of those cells
    exact: bool
    warnings: tuple[str, ...]


def predict(
    graph: Graph, data: object, options: FitOptions, best: bool, filter: bool, target: str | None, out: Path | None
) -> Prediction:
    schema, fields = graph.schema, fields_of(graph.schema)
    if filter and not schema.temporal.any():
        raise Error("--filter uses no later step, but this model has no sequence", hint="leave it out")
    targets = [] if target is None else _targets(schema, fields, target)
    dataset, placement = read_placed(schema, data, schema.reading, absent={field.variable.name for field in targets})
    read, hidden = evidence_of(schema, dataset), _mask(schema, targets)
    fields = [field for field in fields if hidden[field.first] or _has_empty_cells(field, dataset, placement, read)]
    columns = sum(1 if best else 1 + len(field.labels) for field in fields)
    check_limit("columns to add", columns, _MOST_COLUMNS, hint="--best adds one for each variable, not each label")
    if out is None:
        check_memory("the predictions", 8 * columns * len(placement.cases), hint="write them to a file, with out=")
    predictor = Predictor(graph, _mask(schema, fields), options, best)
    rows = _Rows(predictor, fields, placement, _Tally(schema, read, hidden), read.hiding(hidden), best, filter)
    frame = annotate(placement, rows.columns, out)
    tally, warnings = rows.tally, [*dataset.warnings, *predictor.notes]
    warnings += _remarks(dataset, fields, tally, predictor.exact, filter)
    accuracy = tally.right / tally.scored if tally.scored else None
    return Prediction(frame, accuracy, tally.scored, predictor.exact, tuple(warnings))


class _Tally:
    """Which cases were impossible, and how many of the hidden cells were predicted right."""

    def __init__(self, schema: Schema, read: Evidence, hidden: Bools) -> None:
        self._read, self._targets, self._temporal = read, np.flatnonzero(hidden & read.seen), schema.temporal
        self.impossible = np.zeros(read.cases, np.bool_)
        self.right = self.scored = 0.0

    def add(self, cases: slice, evidence: Evidence, answers: Answers, by_step: bool) -> None:
        ends = np.cumsum(evidence.lengths) - 1
        possible = answers.possible[ends] if by_step else answers.possible
        self.impossible[cases] = ~possible
        for temporal in np.unique(self._temporal[self._targets]).tolist():
            variables = self._targets[self._temporal[self._targets] == temporal]
            truth = self._read.only(cases).take(variables, temporal=temporal)
            owners = evidence.case_of_step if temporal else slice(None)
            rows = ends if by_step and not temporal else np.arange(truth.shape[1])
            right = answers.codes[answers.sites.site(variables[:, None], rows)] == truth
            right &= answers.possible[rows] if by_step else possible[owners]
            self.right += dot(evidence.weights[owners], right.sum(0))
            self.scored += dot(evidence.weights[owners], (truth != MISSING).sum(0))


class _Rows:
    """Solves a shard of the cases when a row first needs it, and lets go of it after its last row."""

    def __init__(
        self,
        predictor: Predictor,
        fields: Sequence[Field],
        placement: Placement,
        tally: _Tally,
        evidence: Evidence,
        only_best: bool,
        by_step: bool,
    ) -> None:
        self._predictor, self._fields, self._placement, self._evidence = predictor, fields, placement, evidence
        self._only_best, self._by_step, self.tally = only_best, by_step, tally
        self._starts = starts_of(evidence.lengths)
        marks = np.searchsorted(self._starts, np.arange(0, evidence.steps, predictor.steps_at_a_time))
        self._bounds = np.unique(np.append(marks, evidence.cases))
        runs = run_starts([placement.cases])
        by_case = np.bincount(placement.cases[runs] + 1, np.diff(runs, append=len(placement.cases)), evidence.cases + 1)
        self._rows_left = np.add.reduceat(by_case[1:], self._bounds[:-1])
        self._solved: dict[int, Answers] = {}

    def columns(self, rows: slice) -> Mapping[str, Column]:
        announce("Predicting", rows.start / len(self._placement.cases))
        count, found = rows.stop - rows.start, dict[str, Column]()
        codes = np.full((len(self._fields), count), MISSING, np.int32)
        marginals = [np.full((0 if self._only_best else len(field.labels), count), np.nan) for field in self._fields]
        for shard, mine in self._shards(self._placement.cases[rows]):
            self._fill(shard, rows, mine, codes, marginals)
        for field, best, probabilities in zip(self._fields, codes, marginals, strict=True):
            found[f"best({field.name})"] = Coded(best, field.labels)
            for label, column in zip(field.labels, probabilities, strict=False):
                found[f"P({field.name}={label})"] = column
        return found

    def _shards(self, cases: Ints) -> Iterator[tuple[int, Ints | slice]]:
        """Each shard that these rows belong to, and which rows are its."""
        first, last = np.searchsorted(self._bounds, [cases.min(), cases.max()], "right") - 1
        for shard in range(max(first, 0), last + 1):
            low, high = self._bounds[shard : shard + 2]
            mine = slice(None) if first == last else np.flatnonzero((low <= cases) & (cases < high))
            if count := len(cases[mine]):
                yield shard, mine
                self._rows_left[shard] -= count
                if not self._rows_left[shard]:
                    del self._solved[shard]

    def _fill(self, shard: int, rows: slice, mine: Ints | slice, codes: Ints, marginals: Sequence[Floats]) -> None:
        answers, placement, first = self._answers(shard), self._placement, self._bounds[shard]
        cases = placement.cases[rows][mine] - first
        steps = cases if placement.steps is None else placement.steps[rows][mine] - self._starts[first]
        if not answers.possible.all():
            possible = answers.possible[steps if self._by_step else cases]
            mine, cases, steps = np.arange(codes.shape[1])[mine][possible], cases[possible], steps[possible]
        positions = {name: places[rows][mine] for name, places in placement.positions.items()}
        for field, best, probabilities in zip(self._fields, codes, marginals, strict=True):
            site = field.instances_at(positions), steps if field.variable.is_temporal or self._by_step else cases
            best[mine] = answers.codes[answers.sites.site(*site)]
            if len(probabilities):
                probabilities[:, mine] = answers.probabilities[answers.sites.cell(*site) + np.c_[: len(probabilities)]]

    def _answers(self, shard: int) -> Answers:
        if shard not in self._solved:
            cases = slice(*self._bounds[shard : shard + 2])
            evidence = self._evidence.only(cases)
            self._solved[shard] = (self._predictor.filtered if self._by_step else self._predictor.smoothed)(evidence)
            self.tally.add(cases, evidence, self._solved[shard], self._by_step)
            held = sum(answers.probabilities.nbytes + answers.codes.nbytes for answers in self._solved.values())
            check_memory("the predictions of unfinished cases", held, hint="sort the rows by case, or use --best")
        return self._solved[shard]


def _targets(schema: Schema, fields: Sequence[Field], target: str) -> list[Field]:
    """The columns that `target` names: by variable, by instance or by header."""

    def names(field: Field) -> tuple[str, ...]:
        return field.variable.name, field.name, f"{field.name}[{schema.sequence}]", *field.headers

    found = [field for field in fields if target in names(field)] or [
        field for field in fields if str(target).strip().casefold() in map(str.casefold, names(field))
    ]
    if observed := [field for field in found if field.variable.role == "observed"]:
        return observed
    if found:
        name, role = found[0].variable.name, found[0].variable.role
        why = "so it has no column to hide, and is predicted anyway" if role == "hidden" else "so it is not modelled"
        raise Error(f"{name} cannot be the target: it is {role}, {why}", found[0].variable.span, "declare it observed")
    known = [variable.name for variable in schema.variables if variable.role == "observed"]
    message = f"the target {target} is not in the model, whose observed variables are {listed(known) or 'none'}"
    raise Error(message, hint=did_you_mean(str(target), known))


def _mask(schema: Schema, fields: Sequence[Field]) -> Bools:
    mask = np.zeros(len(schema.sizes), np.bool_)
    for field in fields:
        mask[field.instances] = True
    return mask


def _has_empty_cells(field: Field, data: Dataset, placement: Placement, read: Evidence) -> bool:
    """A step or position that has no row is no empty cell."""
    variable = field.variable
    if variable.role == "hidden":
        return True
    if read.complete[field.instances].all():
        return False
    units = placement.steps if variable.is_temporal and placement.steps is not None else placement.cases
    codes = data.codes[variable.name][field.instances_at(placement.positions) - variable.first, units]
    return bool(((codes == MISSING) & (units >= 0)).any())


def _remarks(data: Dataset, fields: Sequence[Field], tally: _Tally, exact: bool, by_step: bool) -> Iterator[str]:
    if not fields:
        yield "there is nothing to predict: no variable is hidden and no cell is empty; --target hides a column"
    if count := int(tally.impossible.sum()):
        what = counted(count, "row" if data.cases == data.records and data.starts is None else "case")
        left = "from the step that is ruled out, predictions are" if by_step else "predictions there are"
        place = data.locate(int(np.argmax(tally.impossible)))
        yield f"the model gives probability zero to {what}, the first at {place}; {left} left empty"
    if not exact:
        yield "the predictions are approximate"
