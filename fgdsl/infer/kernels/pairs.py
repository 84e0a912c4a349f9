"""Counts equal pairs of numbers: groups them by the first, and then marks off the second within each group."""

from fgdsl.arrays import Ints
from fgdsl.compute.jit import Kernel


@Kernel
def count_firsts(firsts: Ints, counts: Ints) -> None:
    for row in range(len(firsts)):
        counts[firsts[row]] += 1


@Kernel
def group_seconds(firsts: Ints, seconds: Ints, places: Ints, grouped: Ints) -> None:
    """`places` has the next free place of each group."""
    for row in range(len(firsts)):
        place = places[firsts[row]]
        places[firsts[row]] = place + 1
        grouped[place] = seconds[row]


@Kernel
def merge_groups(grouped: Ints, starts: Ints, marks: Ints, seconds: Ints, counts: Ints, lengths: Ints) -> int:
    """Lists each group's distinct numbers, and returns how many in all. `marks` starts at -1, and `counts` at 0."""
    found = 0
    for group in range(len(lengths)):
        before, members = found, grouped[starts[group] : starts[group + 1]]
        for member in range(len(members)):
            second = members[member]
            is_new = marks[second] < before
            place = max(marks[second], found * is_new)  # a branch here could not be guessed
            marks[second], seconds[place] = place, second
            counts[place] += 1
            found += is_new
        lengths[group] = found - before
    return found
