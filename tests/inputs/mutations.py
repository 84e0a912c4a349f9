"""Valid files of each kind, damaged at random, and what a user would do with each."""

import gzip
import io
import random
import re
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import xlsxwriter

import fgdsl
from tests.compiler.samples import MODELS, mutated
from tests.formats.samples import SAMPLES, UAI, XDSL

NOISY = """<noisymax id="N"><state id="a" /><state id="b" /><parents>Rain</parents><strengths>1 0</strengths>
<parameters>0.8 0.2 0 1 0.05 0.95</parameters></noisymax><deterministic id="D"><state id="a" /><state id="b" />
<parents>N</parents><resultingstates>b a</resultingstates></deterministic></nodes>"""
NETWORKS = {**SAMPLES, "b.xdsl": XDSL.replace("</nodes>", NOISY), "b.uai": UAI.replace("BAYES", "MARKOV")}
TABLE = {"dog": ["a", "a", "b"], "day": [1, 2, 1], "O": ["x", "y", "x"], "n": [2.5, 2.5, 1.0]}
WALKS = "sequence t\nobserved O[t] : from data\nfactor P(O[t])\ndata with by = dog, t = day, weight = n"
FITTED = [
    MODELS[0].replace("A, B, C, n\n  no, , yes, 3", "A, B, C, Age?, n\n  no, , yes, old, 3\n  yes, no, no, 18-24, 2"),
    MODELS[1].replace("G[i, j] : {-1, 1}", "G[i, j] : {-1, 1}\ndata {\n  Y_a, Y_b\n  a, b\n  b, b\n  a,\n}"),
    MODELS[2]
    .replace('test "held_out.csv"\n', "")
    .replace("data with", "data {\n dog,week,day,O1,O2\n 1,1,1,x,y\n 1,1,2,y,\n 2,1,1,x,x\n} with"),
]

_PIECE = re.compile(r"[\w.]+|\s+|.", re.DOTALL)
_ODD = [
    *[
        "0",
        "1",
        "-1",
        "1e308",
        "1e999",
        "nan",
        "1e-320",
        "99999999999999999999",
        "²",
        "\x00",
        '"',
        "(",
        ")",
        "{",
        "}",
        ";",
        "|",
        "<",
        "&",
        ",",
        "/*",
        "é",
    ],
    "",
    "\n",
]


def retyped(text, rng):
    pieces = _PIECE.findall(text)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(pieces))
        end = at + rng.choice([1, 1, 1, 1, 5, 20])
        pieces[at:end] = [rng.choice([*rng.choices(_ODD, k=2), *rng.choices(pieces, k=2), "".join(pieces[at:end]) * 2])]
    return "".join(pieces)


def flipped(data, rng):
    at = rng.randrange(len(data))
    return data[:at] + rng.randbytes(1) + data[at + 1 :] if rng.random() < 0.9 else data[:at]


def repacked(data, rng):
    """Damage inside a member, where the archive's checksums do not catch it."""
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(copy, "w") as new:
        chosen = rng.choice([name for name in old.namelist() if not re.search("docProps|theme", name)])
        for name in old.namelist():
            content = old.read(name).decode("latin-1")
            new.writestr(name, (retyped(content, rng) if name == chosen else content).encode("latin-1"))
    return copy.getvalue()


def saved(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def workbook(file):
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for place, (name, cells) in enumerate(TABLE.items()):
            sheet.write_column(0, place, [name, *cells])


def put(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def model(rng):
    fgdsl.parse(mutated(rng.choice(FITTED), rng)).check()


def fit(rng):
    assert fgdsl.parse(mutated(rng.choice(FITTED), rng)).fit(restarts=1, max_iter=2).outcome


def query(rng):
    text = rng.choice(["P(X0, X1 | X2 = 1)", "argmax P(* | X1 = 2)", "P(X2 = 0 | do(X0 = 1), X1)"])
    fgdsl.load(put("a.uai", UAI)).query(mutated(text, rng))


def network(rng):
    name = rng.choice(list(NETWORKS))
    fgdsl.load(put(name, retyped(NETWORKS[name], rng))).check()


def evidence(rng):
    text = retyped(rng.choice(["2 0 1 1 2\n", "1\n1 2 0\n"]), rng)
    fgdsl.load(put("a.uai", UAI)).query(rng.choice(["P(*)", "P(X1)", "argmax P(*)"]), evidence=put("a.evid", text))


def text_table(rng):
    text = pl.DataFrame(TABLE).write_csv()
    text = rng.choice([text, text.replace(",1,", ",31/1/2024,").replace(",2,", ",1/2/2024 8:00,")])
    content = retyped(text, rng) if rng.random() < 0.8 else flipped(gzip.compress(text.encode(), mtime=0), rng)
    fgdsl.parse(WALKS).check(put("d.csv", content))


def sheet(rng):
    fgdsl.parse(WALKS).check(put("d.xlsx", rng.choice([flipped, repacked])(saved(workbook), rng)))


def parquet(rng):
    fgdsl.parse(WALKS).check(put("d.parquet", flipped(saved(pl.DataFrame(TABLE).write_parquet), rng)))


def constant(rng):
    if rng.random() < 0.5:
        name = put("c.csv", retyped("a,b\n1,2.5\n3,4\n", rng))
    else:
        name = put("c.npy", flipped(saved(lambda file: np.save(file, np.eye(2))), rng))
    fgdsl.parse(f'observed A, B : 0..1\nfactor f(A, B) = file("{name}")').check()


def archive(rng):
    counted = {"shape": [2, 2], "rows": [[0]], "rest": [0.0], "cells": [[0], [0]], "values": [1.0]}
    data = saved(lambda file: np.savez_compressed(file, f=[0.5, 0.5], **{f"g#{k}": v for k, v in counted.items()}))
    put("t.npz", rng.choice([flipped, repacked])(data, rng))
    fgdsl.parse('observed A, B : 0..1\nfactor P(A) as f = file("t.npz")\nfactor P(B | A) as g = file("t.npz")').check()


def attempt(kind, seed):
    """Writes its files in the working directory."""
    try:
        kind(random.Random(seed))
    except fgdsl.Error as error:
        assert str(error)
        return "refused"
    return "accepted"
