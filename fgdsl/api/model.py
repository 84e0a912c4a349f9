"""A model, and everything that can be done with one."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from fgdsl.api.fit import Fit, timed
from fgdsl.api.fitting import basis_for, carry_out
from fgdsl.api.shown import shown
from fgdsl.api.sources import Data as Data
from fgdsl.api.sources import files_of, named, open_source, read_test
from fgdsl.api.tables import Tables, estimates
from fgdsl.apply.queries import answer
from fgdsl.apply.score import score
from fgdsl.compiler.program import Program, compile_model
from fgdsl.compiler.queries import compile_query
from fgdsl.data.decoding import read_text
from fgdsl.data.reader import read_or_spill
from fgdsl.errors import Error, caution
from fgdsl.files import refuse_overwrite
from fgdsl.formats.convert import is_network, read_network, write_network
from fgdsl.model.dataset import Dataset
from fgdsl.model.edits import starting_from, with_values_forgotten
from fgdsl.model.graph import Graph
from fgdsl.model.query import Query
from fgdsl.model.schema import Schema
from fgdsl.plan.planner import plan_job
from fgdsl.progress import announce
from fgdsl.results import Estimate, Outcome, QueryResult, Score, Table

if TYPE_CHECKING:
    import polars

    from fgdsl.api.sources import Source
    from fgdsl.apply.predict import Prediction

File = str | PathLike[str]


def load(path: File, /, **constants: Any) -> "Model":
    """Reads a .fg file, or a BIF, XMLBIF, NET, XDSL or UAI one. Keywords override its constants."""
    file, seconds = Path(path), dict[str, float]()
    with timed(seconds, "compile"):
        if not is_network(file):
            return _of_program(compile_model(read_text(file), str(file), file.parent, constants), seconds, file)
        if constants:
            raise Error(f"{file} has no constant {next(iter(constants))}: only .fg files have constants")
        graph = read_network(file)
        return Model(graph.schema, None, graph, seconds, file)


def parse(text: str, /, **constants: Any) -> "Model":
    """Compiles .fg text, whose paths are relative to the working directory."""
    seconds: dict[str, float] = {}
    with timed(seconds, "compile"):
        return _of_program(compile_model(text, "<model>", Path(), constants), seconds, None)


def _of_program(program: Program, seconds: dict[str, float], file: Path | None) -> "Model":
    return Model(
        program.schema, program, None if program.schema.is_open else program.build(program.schema), seconds, file
    )


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Made by `load` or `parse`, or taken from `Fit.model`. Methods that need values fit first if any are unknown."""

    _schema: Schema
    _program: Program | None
    _graph: Graph | None  # None while an alphabet waits for data
    _seconds: Mapping[str, float] = field(default_factory=dict)
    _file: Path | None = None
    _training_data: Dataset | None = None

    def fit(
        self,
        data: Data = None,
        *,
        test: Data = None,
        queries: Sequence[str] | None = None,
        evidence: File | None = None,
        init: "File | Model | None" = None,
        relearn: bool = False,
        statistics: bool = False,
        cluster: str | None = None,
        **options: Any,
    ) -> Fit:
        """Fits to `data`, or to the file's. The keywords are the flags of `fgdsl run`."""
        settings, seconds = self._schema.options.updated(options), {"read": 0.0, **self._seconds, "queries": 0.0}
        with ExitStack() as stack:
            graph, source = self._with_data(data, relearn, seconds, cluster, stack)
            if graph.has_free and source is None:
                raise _no_data(graph)
            if init is not None:
                graph = starting_from(graph, (init if isinstance(init, Model) else load(init)).graph())
            compiled = self._compiled_queries(graph, queries, evidence)
            with timed(seconds, "read"):
                test_data = read_test(graph.schema, test)
            announce("Fitting")
            done = carry_out(graph, source, settings, compiled, statistics, seconds)
        learned = done.learned
        return Fit(
            replace(self, _schema=graph.schema, _graph=learned.graph if learned else graph, _training_data=done.data),
            done.plan,
            bool(learned and learned.interrupted),
            graph,
            settings,
            done.data,
            done.training,
            done.statistics,
            learned.warnings if learned else (),
            seconds,
            test_data,
            compiled,
            statistics,
        )

    def check(self, data: Data = None, *, relearn: bool = False, **options: Any) -> Outcome:
        """The plan, its reason and its cost. Fits nothing."""
        settings, seconds = self._schema.options.updated(options), dict(self._seconds)
        graph, source = self._with_data(data, relearn, seconds)
        self._compiled_queries(graph, None, None)
        job = plan_job(graph, None, settings) if source is None else basis_for(graph, source, settings).job
        dataset = job.data
        warnings = (*graph.warnings, *(dataset.warnings if dataset else ()))
        if graph.has_free and dataset is None:
            warnings += ("there is no data, so the plan assumes that no cell is empty",)
        log_z = 0.0 if job.layout.normalised else None
        return Outcome(graph, job.plan, self.source, dataset, log_partition=log_z, warnings=warnings, seconds=seconds)

    def query(self, text: str, *, evidence: File | None = None, **options: Any) -> QueryResult:
        fixed = self._fixed(options)
        (query,) = fixed._compiled_queries(fixed.graph(), [text], evidence)
        return shown(answer(fixed.graph(), query, self._schema.options.updated(options), fixed._training_data))

    def score(self, data: Data, **options: Any) -> Score:
        graph = self._fixed(options).graph()
        _, source = read_or_spill(graph.schema, data, graph.schema.reading, optional_weight=True)
        settings = self._schema.options.updated(options)
        return (
            score(graph, source, settings)
            if isinstance(source, Dataset)
            else basis_for(graph, source, settings).score(graph)
        )

    def predict(
        self,
        data: Data,
        *,
        best: bool = False,
        filter: bool = False,
        target: str | None = None,
        out: File | None = None,
        **options: Any,
    ) -> "polars.DataFrame | None":
        """The data, row for row, with posteriors and best values; written to `out` if that is given."""
        prediction = self.prediction(data, best=best, filter=filter, target=target, out=out, **options)
        caution(prediction.warnings)
        return prediction.frame

    def prediction(
        self,
        data: Data,
        *,
        best: bool = False,
        filter: bool = False,
        target: str | None = None,
        out: File | None = None,
        **options: Any,
    ) -> "Prediction":
        """As `predict`, with the accuracy on `target` beside the frame."""
        from fgdsl.apply.predict import predict

        path = self._output(out, data)
        return predict(
            self._fixed(options).graph(), data, self._schema.options.updated(options), best, filter, target, path
        )

    def sample(
        self,
        n: int | None = None,
        *,
        seed: int = 0,
        length: int | None = None,
        data: Data = None,
        out: File | None = None,
    ) -> "polars.DataFrame | None":
        """Draws n rows or sequences. `data` supplies the `given` columns."""
        from fgdsl.apply.sample import sample

        path = self._output(out, data)
        frame, warnings = sample(
            self._fixed({}).graph(), n, self._schema.options.updated({"seed": seed}), length, data, path
        )
        caution(warnings)
        return frame

    def save(self, path: File) -> None:
        """Writes the fitted model, in the format that the extension names."""
        from fgdsl.formats.fitted import save_model

        file, graph = Path(path), self._fixed({}).graph()
        self._output(file)
        if is_network(file):
            write_network(graph, file)
        else:
            save_model(graph, self._program, file)

    @cached_property
    def tables(self) -> Mapping[str, Table]:
        graph = self._fixed({}).graph()
        return Tables(graph, graph, lambda: None)

    @cached_property
    def params(self) -> Mapping[str, Estimate]:
        graph = self._fixed({}).graph()
        return estimates(graph, graph, lambda: None)

    @property
    def source(self) -> str | None:
        return self._program.text if self._program else None

    @property
    def inputs(self) -> tuple[Path, ...]:
        """Every file that the model reads."""
        sources = [source.content for source in (self._schema.data, self._schema.test) if source]
        return (
            *filter(None, [self._file]),
            *self._schema.inputs,
            *(file for found in sources for file in files_of(found)),
        )

    def graph(self) -> Graph:
        return self._graph or self._with_data(None, False, {})[0]

    def __repr__(self) -> str:
        names = ", ".join(variable.name for variable in self._schema.variables[:12])
        return f"<Model {self._schema.title or self._schema.file}: {names}>"

    def _repr_html_(self) -> str:
        from fgdsl.report.notebook import model_html

        return model_html(self.source, self._schema)

    def _with_data(
        self,
        data: Data,
        relearn: bool,
        seconds: dict[str, float],
        cluster: str | None = None,
        stack: ExitStack | None = None,
    ) -> "tuple[Graph, Source | None]":
        only_scores = data is not None and not relearn and self._graph is not None and not self._graph.has_free
        schema, source = self._schema, None
        if found := named(schema, data, schema.data):
            with timed(seconds, "read"):
                schema, source = open_source(schema, found, only_scores, cluster, stack or ExitStack())
        if schema.is_open:
            alphabet = next(alphabet for alphabet in schema.alphabets.values() if alphabet.is_open)
            raise Error("these labels come from the data, and there is no data", alphabet.span, _ADD_DATA)
        with timed(seconds, "compile"):
            graph = self._graph or cast(Program, self._program).build(schema)
        return with_values_forgotten(graph) if relearn else graph, source

    def _compiled_queries(self, graph: Graph, texts: Sequence[str] | None, evidence: File | None) -> tuple[Query, ...]:
        if texts is None:
            queries = self._program.queries(graph) if self._program else ()
        else:
            queries = tuple(compile_query(text, graph) for text in texts)
        if evidence is None:
            return queries
        from fgdsl.formats.uai import read_evidence

        conditions = read_evidence(Path(evidence), graph)
        return tuple(query.under(conditions) for query in queries)

    def _fixed(self, options: Mapping[str, Any]) -> "Model":
        if self._graph and not self._graph.has_free:
            return self
        fit = self.fit(queries=(), **options)
        if fit.interrupted:
            raise KeyboardInterrupt
        caution(fit.warnings)
        return fit.model

    def _output(self, out: File | None, data: Data = None) -> Path | None:
        if out is not None:
            refuse_overwrite(Path(out), [*self.inputs, *files_of(data)])
        return None if out is None else Path(out)


_ADD_DATA = 'add a line such as data "survey.csv", or pass --data'


def _no_data(graph: Graph) -> Error:
    tables = next(tables for tables in graph.table_sets if graph.is_free(tables))
    return Error(f"{tables.names[0]} is to be learned, but there is no data", tables.span, _ADD_DATA)
