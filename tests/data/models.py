"""Reading data for a model given as text, and the result as plain labels."""

from itertools import pairwise
from pathlib import Path

from fgdsl.compiler.program import compile_model
from fgdsl.data.reader import read_data

SURVEY = """
observed City : {Zürich, Genève}
observed Smokes : {no, yes}
factor P(City)
factor P(Smokes | City)
"""

CHAIN = """
sequence t
observed O[t] : {x, y}
factor P(O[t])
"""


def schema_of(model, options=""):
    return compile_model(model + (f"\ndata with {options}\n" if options else ""), "m.fg", Path(), {}).schema


def one_variable(alphabet):
    return f"observed V : {alphabet}\nfactor P(V)\n"


def words(alphabet="from data"):
    return f"alphabet Word = {alphabet}\nsequence t\nobserved W[t] : Word\nfactor P(W[t])\n"


def read(model, content, options=""):
    schema = schema_of(model, options)
    return Read(*read_data(schema, content, schema.reading))


class Read:
    def __init__(self, schema, data):
        self.schema, self.data = schema, data

    def labels(self, name):
        variable = next(variable for variable in self.schema.variables if variable.name == name)
        return list(self.schema.alphabets[variable.alphabet].labels)

    def instances(self, name):
        labels = [*self.labels(name), None]
        return [[labels[code] for code in codes] for codes in self.data.codes[name].tolist()]

    def __getitem__(self, name):
        (only,) = self.instances(name)
        return only

    def sequences(self, name):
        steps, starts = self[name], self.data.starts.tolist()
        return [steps[first:last] for first, last in pairwise(starts)]

    @property
    def lines(self):
        return [self.data.locate(case).line for case in range(self.data.cases)]
