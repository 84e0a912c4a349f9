"""Results as Python users get them: read-only, and able to show themselves in a notebook."""

from dataclasses import dataclass

from fgdsl.results import QueryResult, Table


@dataclass(frozen=True, eq=False, repr=False)
class ShownTable(Table):
    def __repr__(self) -> str:
        shape = " × ".join(str(len(axis)) for axis in self.labels[:12]) + " × ..." * (len(self.labels) > 12)
        return f"<Table {self.name}, {shape}, {'learned' if self.learned else 'fixed'}>"

    def _repr_html_(self) -> str:
        from fgdsl.report.notebook import table_html

        return table_html(self)


@dataclass(frozen=True, eq=False)
class ShownQueryResult(QueryResult):
    def _repr_html_(self) -> str:
        from fgdsl.report.notebook import query_html

        return query_html(self)


def shown(result: QueryResult) -> QueryResult:
    return ShownQueryResult(**vars(result))
