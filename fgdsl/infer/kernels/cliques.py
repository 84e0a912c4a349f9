"""Arithmetic between a clique and the smaller tables that it touches."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fgdsl.arrays import Floats, Ints
from fgdsl.compute.jit import helper, ln, view
from fgdsl.infer.kernels.buckets import END, UNKNOWN, Structure, Tree

MULTIPLY, ADD, COLLECT = 0, 1, 2
BLOCK = 512  # cells of a clique whose places in the smaller table are listed, not counted out


class Cells(NamedTuple):
    values: Floats  # at most 1
    logs: Floats  # of the values
    floors: Floats  # [table] its least value that is not truly 0
    shifts: Floats  # [table] the log of what it was divided by


class Space(NamedTuple):
    arena: Floats  # messages, then one spare message, then cliques
    floors: Floats  # [variable] the least value of its message that is not 0
    axes: Ints  # [2, axis of a clique]: the smaller table's stride, and a counter
    places: NDArray[np.unsignedinteger[Any]]


@view
def scope_of(tree: Tree, clique: int) -> Ints:
    return tree.scopes[tree.scope_firsts[clique] : tree.scope_firsts[clique + 1]]


@view
def cells_of(tree: Tree, space: Space, clique: int) -> Floats:
    return space.arena[tree.cliques[clique] : tree.cliques[clique] + tree.volumes[clique]]


@view
def message_of(structure: Structure, tree: Tree, space: Space, clique: int) -> Floats:
    first = tree.bases[len(structure.offsets) + clique]
    return space.arena[first : first + tree.volumes[clique] // structure.sizes[clique]]


@helper
def align(structure: Structure, tree: Tree, scope: Ints, source: int, strides: Ints) -> None:
    """The input's stride along each axis of the clique."""
    factors = len(structure.offsets)
    for axis in range(len(scope)):
        strides[axis] = 0
        tree.marks[scope[axis]] = axis
    if source < factors:
        for axis in range(structure.firsts[source], structure.firsts[source + 1]):
            if tree.states[structure.variables[axis]] == UNKNOWN:
                strides[tree.marks[structure.variables[axis]]] = structure.strides[axis]
    else:
        members, stride = scope_of(tree, source - factors), 1
        for place in range(len(members) - 1, 0, -1):
            strides[tree.marks[members[place]]] = stride
            stride *= structure.sizes[members[place]]


@helper
def combine(operation: int, clique: Floats, table: Floats, scope: Ints, sizes: Ints, space: Space) -> None:
    """Applies `operation` to each cell of the clique and its cell of the table, whose strides `align` has set."""
    strides, counters, places = space.axes[0], space.axes[1], space.places
    outer, block = len(scope), 1
    places[0] = 0
    while outer and (block == 1 or block * sizes[scope[outer - 1]] <= BLOCK):
        outer -= 1
        for label in range(1, sizes[scope[outer]]):
            shifted = places[label * block :]
            for cell in range(block):
                shifted[cell] = places[cell] + label * strides[outer]
        block *= sizes[scope[outer]]
    for axis in range(outer):
        counters[axis] = 0
    first, at = 0, 0
    while first < len(clique):
        mine, theirs = clique[first:], table[at:]
        if operation == MULTIPLY:
            for cell in range(block):
                mine[cell] *= theirs[places[cell]]
        elif operation == ADD:
            for cell in range(block):
                mine[cell] += theirs[places[cell]]
        else:
            for cell in range(block):
                theirs[places[cell]] += mine[cell]
        first += block
        for axis in range(outer - 1, -1, -1):
            counters[axis] += 1
            at += strides[axis]
            if counters[axis] < sizes[scope[axis]]:
                break
            at -= counters[axis] * strides[axis]
            counters[axis] = 0


@helper
def gather_inputs(structure: Structure, tree: Tree, cells: Cells, space: Space, clique: int, in_logs: bool) -> float:
    """Fills the clique with the product of its inputs. Returns a lower bound on its cells that are not truly 0."""
    mine, scope, factors = cells_of(tree, space, clique), scope_of(tree, clique), len(structure.offsets)
    for cell in range(len(mine)):
        mine[cell] = 0.0 if in_logs else 1.0
    floor, source = 1.0, tree.heads[clique]
    while source != END:
        table = space.arena if source >= factors else cells.logs if in_logs else cells.values
        floor *= space.floors[source - factors] if source >= factors else cells.floors[structure.tables[source]]
        align(structure, tree, scope, source, space.axes[0])
        combine(ADD if in_logs else MULTIPLY, mine, table[tree.bases[source] :], scope, structure.sizes, space)
        source = tree.following[source]
    return floor


@helper
def sum_out(clique: Floats, message: Floats) -> None:
    for cell in range(len(message)):
        message[cell] = clique[cell]
    for label in range(1, len(clique) // len(message)):
        slab = clique[label * len(message) :]
        for cell in range(len(message)):
            message[cell] += slab[cell]


@helper
def sum_out_logs(clique: Floats, message: Floats, maximise: bool) -> None:
    labels = len(clique) // len(message)
    for cell in range(len(message)):
        top, mass = -math.inf, 0.0
        for label in range(labels):
            top = max(top, clique[label * len(message) + cell])
        for label in range(0 if maximise or top == -math.inf else labels):
            mass += math.exp(clique[label * len(message) + cell] - top)
        message[cell] = top if maximise else top + ln(mass)
