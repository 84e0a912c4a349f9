"""Whatever the text, only `Error` may come out."""

import random

import pytest

from fgdsl.compiler.queries import compile_query
from fgdsl.errors import Error
from tests.compiler.helpers import built, graph_of, program_of
from tests.compiler.samples import MODELS, mutated

ROUNDS = 300


def outcomes(action, texts):
    found = set()
    for text in texts:
        try:
            action(text)
            found.add("accepted")
        except Error as error:
            found.add("refused" if str(error) else "silent")
        except Exception as crash:
            crash.add_note(text)
            raise
    return found


def compile_all(text):
    program = program_of(text)
    program.queries(built(program))


@pytest.mark.parametrize("number", range(len(MODELS)))
def test_mutated_models(number):
    rng = random.Random(number)
    compile_all(MODELS[number])
    assert outcomes(compile_all, (mutated(MODELS[number], rng) for _ in range(ROUNDS))) == {"accepted", "refused"}


@pytest.mark.parametrize("number", range(len(MODELS)))
def test_mutated_queries(number):
    rng, graph = random.Random(number), graph_of(MODELS[number])
    queries = [line for line in MODELS[number].splitlines() if line.startswith("query")]
    texts = (mutated(rng.choice(queries), rng) for _ in range(ROUNDS))
    assert outcomes(lambda text: compile_query(text, graph), texts) == {"accepted", "refused"}
