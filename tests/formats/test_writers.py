import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fgdsl.errors import Error
from fgdsl.formats.convert import read_network, write_network
from fgdsl.formats.fitted import save_model
from fgdsl.syntax.spelling import label_text
from tests.formats.samples import JOINT, SAMPLES
from tests.formats.support import AWKWARD, compiled, filled, joint, labels, loaded, read

NETWORKS = ["bif", "xmlbif", "net", "xdsl"]


@st.composite
def networks(draw):
    names = [f"V{number}" for number in range(draw(st.integers(1, 5)))]
    alphabets = [draw(st.lists(AWKWARD, min_size=1, max_size=3, unique_by=str)) for _ in names]
    lines = [f"observed {n} : {{{', '.join(map(label_text, a))}}}" for n, a in zip(names, alphabets, strict=True)]
    order = draw(st.permutations(names))
    for place, child in enumerate(order):
        parents = draw(st.permutations(order[:place]))[: draw(st.integers(0, 3))]
        lines.append(f"factor P({child}{' | ' if parents else ''}{', '.join(parents)})")
    return "\n".join(lines)


@pytest.mark.parametrize("extension", [*NETWORKS, "uai", "bif.gz"])
@settings(max_examples=30, derandomize=True, deadline=None)
@given(text=networks())
def test_there_and_back(tmp_path_factory, extension, text):
    folder = tmp_path_factory.mktemp("convert")
    graph = filled(compiled(text, folder), 0)
    write_network(graph, folder / f"m.{extension}")
    there = read_network(folder / f"m.{extension}")
    save_model(there, None, folder / "m.fg")
    for other in there, loaded(folder / "m.fg"):
        assert extension == "uai" or labels(other) == labels(graph)
        order = np.argsort([variable.name for variable in other.schema.variables])
        np.testing.assert_allclose(joint(other).transpose(order), joint(graph), rtol=1e-13)


@pytest.mark.parametrize("extension", [*NETWORKS, "uai"])
def test_every_family_is_written_in_full(tmp_path, extension):
    text = """index i in 1..3\nobserved X[i] : 0..1\nhidden A, B : 1..3\nobserved Y, Z : 0..1\nparam w[i]
    factor P(X[1])\nfactor P(X[i] | X[i-1]) as step\nfactor P(A, B | X[2]) = ? * (A > 1)
    factor P(Y | X[*]) = noisy_or(?, leak = ?)\nfactor P(Z | X[*]) = exp(Z * sum(w[i] * X[i] for i))"""
    graph = filled(compiled(text, tmp_path), 0)
    write_network(graph, tmp_path / f"m.{extension}")
    again = read_network(tmp_path / f"m.{extension}")
    np.testing.assert_allclose(joint(again), joint(graph), rtol=1e-12)
    assert extension == "uai" or list(labels(again)) == ["X_1", "X_2", "X_3", "A", "B", "Y", "Z"]


def test_potentials_go_through_uai_and_back_to_fg(tmp_path):
    text = "observed A : 1..2\nobserved B : 1..3\nobserved C : 1..4\nfactor f(B, C, A)\nfactor g(A) = [1e-300, 1e22]"
    graph = filled(compiled(text, tmp_path), 0)
    write_network(graph, tmp_path / "m.uai")
    save_model(read_network(tmp_path / "m.uai"), None, tmp_path / "m.fg")
    np.testing.assert_array_equal(joint(loaded(tmp_path / "m.fg")), joint(graph))


def test_names_that_need_backticks(tmp_path):
    graph = read(tmp_path, "a.xml", SAMPLES["a.xmlbif"].replace("Rain", "light-on `x`").replace("Hose", "P"))
    save_model(graph, None, tmp_path / "m.fg")
    again = loaded(tmp_path / "m.fg")
    assert labels(again) == labels(graph)
    np.testing.assert_allclose(joint(again), JOINT)


@pytest.mark.parametrize(
    ("extension", "text", "cause"),
    [
        ("bif", "observed A : 0..1\nfactor f(A)", "f is a potential"),
        ("uai", "sequence t\nobserved A[t] : 0..1\nfactor P(A[t])", "A runs along t"),
        ("uai", "given A : 0..1\nobserved B : 0..1\nfactor P(B | A)", "given variable such as A"),
        ("uai", "observed A : 0..1\nfactor f(A) = exp(1000 * A)", "cannot hold f"),
        ("uai", "index i in 1..40\nobserved X[i], Y : 0..1\nfactor P(X[i])\nfactor P(Y | X[*]) = noisy_or(?)", "limit"),
        ("net", "observed `light-on` : 0..1\nfactor P(`light-on`)", '"light-on"'),
        ("xml", 'observed A : {" a", b}\nfactor P(A)', 'label of A " a"'),
        ("xml", "index i in 1..1\nobserved X[i], X_1 : 0..1\nfactor P(X[i], X_1)", '"X_1" twice'),
        ("csv", "observed A : 0..1\nfactor P(A)", "cannot tell the format"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, extension, text, cause):
    graph = filled(compiled(text, tmp_path), 0)
    with pytest.raises(Error, match=cause):
        write_network(graph, tmp_path / f"m.{extension}")
    assert not list(tmp_path.iterdir())
