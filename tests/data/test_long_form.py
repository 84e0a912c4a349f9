"""Sequences, long indices and text."""

import random
from collections import Counter
from itertools import product

import pytest

from fgdsl.data.reader import read_data
from fgdsl.errors import Error
from tests.data.models import CHAIN, read, words

pytestmark = pytest.mark.usefixtures("any_size")

BREED = CHAIN + "observed Breed : {pug, lab}\nfactor P(Breed)\n"
INPUT = "sequence t\ngiven G[t] : 0..1\nobserved O[t] : {x, y}\nfactor P(O[t] | G[t])\n"
GRID = "index i, j in 1..2\nobserved G[i, j] : 0..9\nfactor P(G[i, j])\n"


def test_sequences_come_in_the_order_they_begin(save):
    text = "dog,week,O,Breed,n\nrex,1,x,,2\nbo,1,y,lab,1\n\nrex,1,,pug,2\nrex,2,y,,5\n"
    found = read(BREED, save(text), "by = [dog, week], weight = n")
    assert found.sequences("O") == [["x", None], ["y"], ["y"]]
    assert found["Breed"] == ["pug", "lab", None]
    assert (found.data.weights.tolist(), found.lines, found.data.records) == ([2, 1, 5], [2, 3, 6], 4)
    assert not found.data.warnings


def test_a_value_of_missing_can_be_a_key_or_a_position(save):
    found = read(CHAIN, save("dog,day,O\n9,9,9\n9,8,x\n"), "by = dog, t = day, missing = 9")
    assert found.sequences("O") == [["x", None]]


def test_gaps_in_whole_numbers_are_steps(save):
    found = read(CHAIN, save("dog,day,O\nrex,10,y\nbo,3,x\nrex,7,x\n"), "by = dog, t = day")
    assert found.sequences("O") == [["x", None, None, "y"], ["x"]]
    assert "2 unobserved steps" in found.data.warnings[0] and "d.csv:4" in found.data.warnings[0]


def test_blank_rows_inside_a_plain_sequence_are_steps(save):
    found = read(CHAIN, save("O\n\nx\n\ny\n\n\n"))
    assert found.sequences("O") == [["x", None, "y"]]
    assert "blank rows" in found.data.warnings[0]


@pytest.mark.parametrize(
    "times",
    [
        ("0,5", "2", "10"),
        ("2023-12-31", "2024-01-02", "2024-01-02T08:00"),
        ("9:30", "10:00", "10:00:05"),
        ("12:30 AM", "11:00 AM", "1:00 PM"),
        ("31/12/2023", "2/1/2024", "1/2/2024"),
        ("12/31/23", "1/2/24", "2/1/24 8:00 AM"),
        ("1/1/2024", "1/2/2024", "1/3/2024"),
        ("31.12.2023", "02.01.2024", "01.02.2024"),
        ("31-Dec-23", "2-Jan-24", "1-Feb-24"),
        ("2023-12", "2024-01", "2024-10"),
    ],
)
def test_fractions_and_dates_only_order_the_steps(save, times):
    found = read(CHAIN, save("day;O\n{2};\n{0};x\n{1};y\n".format(*times)), "t = day")
    assert found.sequences("O") == [["x", "y", None]]


@pytest.mark.parametrize(
    ("times", "is_even"),
    [
        (("2024-01-01", "2024-01-02", "2024-01-03"), True),
        (("2023-01", "2023-02", "2023-03"), True),
        (("0.1", "0.2", "0.3"), True),
        (("2024-01-01", "2024-01-02", "2024-01-04"), False),
        (("0.1", "0.2", "0.5"), False),
    ],
)
def test_uneven_times_get_a_warning(save, times, is_even):
    text = "dog,day,O\na,{0},x\na,{1},x\na,{2},y\nb,{0},y\n".format(*times)
    warnings = read(CHAIN, save(text), "by = dog, t = day").data.warnings
    assert ["unevenly spaced" in warning and "d.csv:3" in warning for warning in warnings] == [True] * (not is_even)


@pytest.mark.parametrize(
    ("model", "text", "options", "message"),
    [
        (CHAIN, "day,O\n1,x\n2,x\n1.0,y\n", "t = day", r"d.csv:4: .*tie.*day as .*d.csv:2"),
        (CHAIN, "day,O\n2024-01-01,x\n2024-01-01 00:00,y\n", "t = day", r"d.csv:3: .*tie"),
        (CHAIN, "day,O\n1/2/2024,x\n2/1/2024,y\n", "t = day", r"d.csv:2: .*day or the month"),
        (CHAIN, "day,O\n2024-01-01,x\nsoon,y\n", "t = day", r'd.csv:3: .*"soon"'),
        (CHAIN, "day,O\n1,x\n,y\n", "t = day", r"d.csv:3.*empty cell in column day"),
        (CHAIN, "day,O\n1,x\n1e12,y\n", "t = day", r"d.csv:3.*limit"),
        (CHAIN, "dog,O\nrex,x\n,y\n", "by = dog", r"d.csv:3.*empty cell in column dog"),
        (CHAIN, "dog,O\nrex,x\nRex,y\n", "by = dog", r'd.csv:3: .*"rex" and "Rex"'),
        (CHAIN, "dog,O,n\nrex,x,1\nrex,y,2\n", "by = dog, weight = n", r"d.csv:3: .*weight n changes"),
        (BREED, "O,Breed\nx,lab\nx,\ny,pug\n", "", r'd.csv:4: .*Breed changes.*"pug".*"lab" at .*d.csv:2'),
        (INPUT, "day,G,O\n1,0,x\n3,1,y\n", "t = day", r"d.csv:2: .*gap.*given variable G"),
        (INPUT, "day,G,O\n1,0,x\n2,,y\n", "t = day", r"d.csv:3: .*G is given"),
        (GRID, "r,c,G\n1,1,0\n1,3,0\n", "i = r, j = c", r'd.csv:3:3: .*"3".*index j'),
        (GRID, "r,c,G\n1,1,0\n1,2,0\n1,1,0\n", "i = r, j = c", r"d.csv:4: .*tie"),
        (GRID + "given H[i] : 0..1\nfactor f(H[i], G[i, 1])", "r,c,G,H\n1,1,0,0\n", "i = r, j = c", r"H\[2\] is given"),
    ],
)
def test_faults(save, model, text, options, message):
    with pytest.raises(Error, match=message):
        read(model, save(text), options)


def test_without_by_the_file_is_one_case(save):
    assert read(GRID, save("r,c,G\n2,1,7\n1,2,5\n"), "i = r, j = c").instances("G") == [[None], [5], [7], [None]]


def test_long_and_wide_indices_along_a_sequence(save):
    model = """
    sequence t
    index i in {a, b, c}
    index j in 1..2
    observed X[i, t, j], Y[t], Z[i] : 0..999
    factor f(X[i, t, j])
    factor g(Y[t], Z[i])
    """
    cells = list(product(range(2), range(3), range(3)))
    rows = [f"{k},{t},{'abc'[i]},{k}{t}{i},{k + 5}{t}{i},{k}{t},{k}{i}\n" for k, t, i in cells]
    rest = rows[1:]
    random.Random(0).shuffle(rest)
    found = read(model, save("".join(["k,day,part,X1,X2,Y,Z\n", rows[0], *rest])), "by = k, t = day, i = part")
    steps = list(product(range(2), range(3)))
    assert found.instances("X") == [[100 * (k + j) + 10 * t + i for k, t in steps] for i in range(3) for j in (0, 5)]
    assert found["Y"] == [10 * k + t for k, t in steps]
    assert found.instances("Z") == [[i, 10 + i] for i in range(3)]


TEXT = 'x^ the  cat\tsat .\r\n\n  \n"NA" ? 10 9 The,\u00a0été the\ncat a-word-that-is-longer-than-a-whole-block the'


def test_words(save):
    found = read(words(), save(TEXT, "d.txt.gz"), "tokens = words")
    assert found.sequences("W") == [line.split() for line in TEXT.splitlines() if line.split()]
    assert found.labels("W") == sorted(set(TEXT.split()))
    assert (found.lines, found.data.records, found.data.missing) == ([1, 4, 5], len(TEXT.split()), {})


def test_characters(save):
    found = read(words(), save(TEXT, "d.txt"), "tokens = chars")
    assert found.sequences("W") == [list(line) for line in TEXT.splitlines() if line]


def test_top_words(save):
    found = read(words('from data with top = 2, other = "<unk>"'), save(TEXT, "d.txt"), "tokens = words")
    assert Counter(found["W"]) == {"the": 3, "cat": 2, "<unk>": len(TEXT.split()) - 5}


def test_an_unknown_test_word(save):
    trained = read(words(), save("a b\n", "d.txt"), "tokens = words").schema
    with pytest.raises(Error, match=r'test.txt:3: .*"A" is not a label of W'):
        read_data(trained, save("a\n\nb A\n", "test.txt"), trained.reading)
