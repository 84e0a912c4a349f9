"""Lays out one case's junction tree.

Variables are numbered in order of elimination. Each case builds its own tree over only the variables that it lacks,
so a case with two empty cells costs two small cliques however wide the model is. Clique v holds v, as its slowest
axis, and the later variables that its inputs mention. An input is factor f, or the message of clique v as F + v.
"""

from typing import NamedTuple

from fgdsl.arrays import Floats, Ints
from fgdsl.compute.jit import helper

END = -1
UNKNOWN = -1
DROPPED = -2
_KEPT_CELLS = 2**21  # below this, cliques are stored between the passes instead of being made twice


class Structure(NamedTuple):
    sizes: Ints  # [variable]
    columns: Ints  # [variable] -> column of the codes, or -1
    parent_factor: Ints  # [variable] -> the conditional table that it is a child of and may be dropped with, or -1
    degrees: Ints  # [variable]
    firsts: Ints  # [factor + 1] -> axis; a factor's axes are sorted by variable
    variables: Ints  # [axis]
    strides: Ints  # [axis]
    is_child: Ints  # [axis]
    offsets: Ints  # [factor]
    tables: Ints  # [factor] -> its table's number


class Tree(NamedTuple):
    """Scratch space, rewritten for each case."""

    states: Ints  # [variable] its label, UNKNOWN or DROPPED
    marks: Ints  # [variable]
    heads: Ints  # [variable] -> its clique's first input
    following: Ints  # [input] -> the clique's next input
    bases: Ints  # [input] -> where its cells begin, after slicing; DROPPED for a dropped factor
    scope_firsts: Ints  # [variable + 1]
    scopes: Ints
    cliques: Ints  # [variable] -> where its clique lies in the arena
    volumes: Ints  # [variable] -> cells of its clique
    needs: Floats  # cells of arena, whether cliques are kept, and where the spare message lies


@helper
def _is_barren(structure: Structure, states: Ints, degrees: Ints, factor: int) -> bool:
    for axis in range(structure.firsts[factor], structure.firsts[factor + 1]):
        variable = structure.variables[axis]
        if structure.is_child[axis] and (
            states[variable] != UNKNOWN or degrees[variable] > 1 or structure.parent_factor[variable] != factor
        ):
            return False
    return True


@helper
def drop_barren(structure: Structure, states: Ints, bases: Ints, degrees: Ints, stack: Ints) -> None:
    """Drops conditional tables whose children are unknown and touch nothing else, since they sum to 1."""
    waiting = 0
    for variable in range(len(states)):
        degrees[variable] = structure.degrees[variable]
        if degrees[variable] == 1:
            stack[waiting] = variable
            waiting += 1
    while waiting:
        waiting -= 1
        factor = structure.parent_factor[stack[waiting]]
        if factor < 0 or states[stack[waiting]] != UNKNOWN or not _is_barren(structure, states, degrees, factor):
            continue
        bases[factor] = DROPPED
        for axis in range(structure.firsts[factor], structure.firsts[factor + 1]):
            variable = structure.variables[axis]
            degrees[variable] -= 1
            if structure.is_child[axis]:
                states[variable] = DROPPED
            elif degrees[variable] == 1:
                stack[waiting] = variable
                waiting += 1


@helper
def slice_factors(structure: Structure, tree: Tree, codes: Ints) -> int:
    """Files each factor under its first unknown variable. Returns the list of those that have none."""
    for variable in range(len(tree.states)):
        column = structure.columns[variable]
        tree.states[variable] = codes[column] if column >= 0 else UNKNOWN
    for factor in range(len(structure.offsets)):
        tree.bases[factor] = structure.offsets[factor]
    drop_barren(structure, tree.states, tree.bases, tree.marks, tree.heads)
    for variable in range(len(tree.states)):
        tree.heads[variable] = tree.marks[variable] = END
    known = END
    for factor in range(len(structure.offsets)):
        if tree.bases[factor] == DROPPED:
            continue
        home = END
        for axis in range(structure.firsts[factor + 1] - 1, structure.firsts[factor] - 1, -1):
            state = tree.states[structure.variables[axis]]
            tree.bases[factor] += max(state, 0) * structure.strides[axis]
            home = structure.variables[axis] if state < 0 else home
        if home == END:
            tree.following[factor], known = known, factor
        else:
            tree.following[factor], tree.heads[home] = tree.heads[home], factor
    return known


@helper
def _join_scope(tree: Tree, clique: int, end: int, members: Ints) -> int:
    for place in range(len(members)):
        variable = members[place]
        if tree.states[variable] == UNKNOWN and tree.marks[variable] != clique:
            tree.marks[variable] = clique
            at = end
            while tree.scopes[at - 1] > variable:
                tree.scopes[at] = tree.scopes[at - 1]
                at -= 1
            tree.scopes[at] = variable
            end += 1
    return end


@helper
def build_cliques(structure: Structure, tree: Tree) -> bool:
    """Finds each clique's scope and its place in the arena. False if `tree.scopes` is too short."""
    factors, end = len(structure.offsets), 0
    messages, kept, widest, widest_message = 0.0, 0.0, 0.0, 0.0
    for clique in range(len(tree.states)):
        first = tree.scope_firsts[clique] = end
        if tree.states[clique] != UNKNOWN:
            continue
        if end + len(tree.states) > len(tree.scopes):
            return False
        tree.scopes[end], tree.marks[clique] = clique, clique
        end += 1
        source = tree.heads[clique]
        while source != END:
            if source < factors:
                members = structure.variables[structure.firsts[source] : structure.firsts[source + 1]]
            else:
                members = tree.scopes[tree.scope_firsts[source - factors] + 1 : tree.scope_firsts[source - factors + 1]]
            end = _join_scope(tree, clique, end, members)
            source = tree.following[source]
        message = 1.0
        for place in range(first + 1, end):
            message *= structure.sizes[tree.scopes[place]]
        volume = message * structure.sizes[clique]
        if end > first + 1:
            parent = tree.scopes[first + 1]
            tree.following[factors + clique], tree.heads[parent] = tree.heads[parent], factors + clique
        if kept + volume < 1e18:
            tree.bases[factors + clique], tree.cliques[clique] = int(messages), int(kept)
            tree.volumes[clique] = int(volume)
        messages, kept = messages + message, kept + volume
        widest, widest_message = max(widest, volume), max(widest_message, message)
    tree.scope_firsts[len(tree.states)] = end
    keep = kept <= _KEPT_CELLS
    tree.needs[0] = messages + widest_message + (kept if keep else widest)
    tree.needs[1], tree.needs[2] = keep, messages
    for clique in range(len(tree.states) if kept < 1e18 else 0):
        tree.cliques[clique] = int(messages + widest_message) + (tree.cliques[clique] if keep else 0)
    return True
