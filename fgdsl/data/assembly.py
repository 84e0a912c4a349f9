"""Rows of codes, put where the engines look for them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from fgdsl.arrays import Floats, Ints, code_type
from fgdsl.data.cells import look_up
from fgdsl.data.layout import Layout
from fgdsl.data.scan import Part, Scan
from fgdsl.data.spelling import quoted
from fgdsl.errors import Error
from fgdsl.model.dataset import MISSING, Dataset
from fgdsl.model.limits import check_memory
from fgdsl.model.schema import Schema
from fgdsl.model.variables import Label, Variable


class Assembly:
    """Takes the codes out of the parts as it goes, so that they are not held twice."""

    def __init__(self, scan: Scan, schema: Schema, parts: Sequence[Part], layout: Layout) -> None:
        self._scan, self._schema, self._parts, self._layout = scan, schema, parts, layout
        self._rows = sum(part.stretch.count for part in parts)
        self._cases = self._rows if layout.places.first_rows is None else len(layout.places.first_rows)

    def dataset(self, renumbered: Mapping[str, Ints], warnings: tuple[str, ...]) -> Dataset:
        scan, layout = self._scan, self._layout
        variables = [variable for variable, _ in scan.request.variables]
        size = sum(v.count * self._units(v) * self._type(v).itemsize for v in variables)
        check_memory("the data", 2 * size, layout.places(0))
        codes = {v.name: self._placed(v, self._joined(v, renumbered.get(v.alphabet))) for v in variables}
        missing = dict(sorted(scan.coder.read_as_missing.items()))
        scan.coder.read_as_missing.clear()
        warnings += layout.warnings
        return Dataset(scan.name, codes, self._weights(), layout.places, layout.starts, self._rows, missing, warnings)

    def _units(self, variable: Variable) -> int:
        starts = self._layout.starts
        return int(starts[-1]) if variable.is_temporal and starts is not None else self._cases

    def _labels(self, variable: Variable) -> Sequence[Label]:
        return self._schema.alphabets[variable.alphabet].labels

    def _type(self, variable: Variable) -> np.dtype[np.signedinteger]:
        return code_type(len(self._labels(variable)))

    def _joined(self, variable: Variable, renumbered: Ints | None) -> Ints:
        """[column, row]"""
        joined, first = np.empty((len(self._parts[0].codes[variable.name]), self._rows), self._type(variable)), 0
        for part in self._parts:
            codes = part.codes.pop(variable.name)
            rows = slice(first, first := first + part.stretch.count)
            if renumbered is None:
                joined[:, rows] = codes
            else:
                look_up(renumbered, codes, joined[:, rows])
        return joined

    def _placed(self, variable: Variable, codes: Ints) -> Ints:
        """[instance, case or step]"""
        positions, units = self._layout.positions, self._units(variable)
        long = [axis for axis, index in enumerate(variable.indices) if index.name in positions]
        axes = [axis for axis in range(len(variable.indices)) if axis not in long] + long
        shape = [variable.shape[axis] for axis in axes]
        slots = self._slots(variable, long)
        if slots is not None:
            size = math.prod(variable.shape[axis] for axis in long) * units
            codes = self._scattered(variable, codes, slots, size)
        if variable.role == "given" and codes.min() == MISSING:
            raise self._lacking(
                variable, codes, slots, np.arange(variable.count).reshape(variable.shape).transpose(axes)
            )
        in_order = codes.reshape(*shape, units).transpose(*np.argsort(axes), len(axes))
        return np.ascontiguousarray(in_order).reshape(variable.count, units)

    def _slots(self, variable: Variable, long: Sequence[int]) -> Ints | None:
        """For each row, its place among the variable's long indices and its cases or steps; None if it is the row."""
        layout = self._layout
        if self._scan.is_wide:
            return None
        slots = layout.steps if variable.is_temporal else layout.cases_of_rows(self._rows)
        if slots is None or not long:
            return slots
        places = [layout.positions[variable.indices[axis].name] for axis in long]
        return np.ravel_multi_index([*places, slots], [*(variable.shape[axis] for axis in long), self._units(variable)])

    def _scattered(self, variable: Variable, codes: Ints, slots: Ints, size: int) -> Ints:
        placed = np.full((len(codes), size), MISSING, codes.dtype)
        for column, (found, read) in enumerate(zip(placed, codes, strict=True)):
            np.maximum.at(found, slots, read)
            if (differs := (found[slots] != read) & (read != MISSING)).any():
                rows = np.flatnonzero((slots == slots[np.argmax(differs)]) & (read != MISSING))
                first, second = rows[0], rows[np.argmax(read[rows] != read[rows[0]])]
                name = dict(self._scan.request.variables)[variable][column].purpose
                labels = self._labels(variable)
                values = quoted(labels[read[first]]), quoted(labels[read[second]])
                raise self._changed(name, self._lacked_subscript(variable), (first, second), values)
        return placed

    def _lacked_subscript(self, variable: Variable) -> str:
        if (sequence := self._schema.sequence) and not variable.is_temporal:
            return f"{variable.name} holds for a whole sequence; if it may change, give it the subscript {sequence}"
        lacked = [name for name in self._layout.positions if all(index.name != name for index in variable.indices)]
        return f"{variable.name} has one value for every {lacked[0]}; if it may change, give it that subscript"

    def _changed(self, name: str, hint: str, rows: tuple[int, int], values: tuple[str, str]) -> Error:
        places = self._layout.places
        message = f"{name} changes within one case: it is {values[1]} here, but {values[0]} at {places.span(rows[0])}"
        return Error(message, places.shown(rows[1]), hint)

    def _lacking(self, variable: Variable, codes: Ints, slots: Ints | None, instances: Ints) -> Error:
        places, units = self._layout.places, self._units(variable)
        slot, column = np.argwhere(codes.T == MISSING)[0]
        instance = variable.first + int(instances.reshape(len(codes), -1)[column, slot // units])
        rows = np.array([slot]) if slots is None else np.flatnonzero(slots == slot)
        name, hint = variable.instance_name(instance), f"fill it in, or declare {variable.name} observed and model it"
        if len(rows):
            return Error(f"{name} is given, so it may not be missing", places.shown(rows[0]), hint)
        assert slots is not None
        units_of_rows = slots % units
        if (units_of_rows == slot % units).any():
            message = f"{name} is given, but no row holds it for the {'step' if variable.is_temporal else 'case'} here"
            return Error(message, places.shown(int(np.argmax(units_of_rows == slot % units))), hint)
        before = int(np.argmax(np.where(units_of_rows < slot % units, units_of_rows, -1)))
        message = f"a gap after this row is an unobserved step, which has no value for the given variable {name}"
        return Error(message, places.shown(before), "add a row for each step, or number the steps without gaps")

    def _weights(self) -> Floats:
        if all(part.weights is None for part in self._parts):
            return np.ones(self._cases)
        weights = np.concatenate([np.ones(p.stretch.count) if p.weights is None else p.weights for p in self._parts])
        if (first_rows := self._layout.places.first_rows) is None:
            return weights
        firsts = first_rows[self._layout.cases_of_rows(self._rows)]
        if (differs := weights != weights[firsts]).any():
            row = int(np.argmax(differs))
            hint = "a weight counts a whole case that many times, so all its rows need the same one"
            values = f"{weights[firsts[row]]:.15g}", f"{weights[row]:.15g}"
            raise self._changed(f"the weight {self._scan.reading.weight}", hint, (firsts[row], row), values)
        return weights[first_rows]
