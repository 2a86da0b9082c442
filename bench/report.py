"""A section's results, as Markdown tables and as JSON."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from statistics import geometric_mean

from bench.processes import Json
from bench.timing import Series

NONE = "-"


def figure(value: float | None, unit: float = 1) -> str:
    """Three significant digits, or all those before the point."""
    if value is None:
        return NONE
    scaled = value / unit
    decimals = 2 - math.floor(math.log10(scaled)) if scaled > 0 else 0
    return f"{scaled:,.{max(decimals, 0)}f}"


def ms(seconds: float | None) -> str:
    return figure(seconds, 1e-3)


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    return numerator / denominator if numerator and denominator else None


def times(factor: float | None) -> str:
    return NONE if factor is None else f"{factor:.2f}x"


def mean_ratio(factors: Sequence[float | None]) -> str:
    """The geometric mean, which says so if some files have no ratio."""
    known = [factor for factor in factors if factor is not None]
    if not known:
        return NONE
    part = f" ({len(known)} of {len(factors)})" if len(known) < len(factors) else ""
    return times(geometric_mean(known)) + part


def with_iterations(series: Series) -> str:
    return NONE if series.failure else f"{ms(series.warm)} ({series.fact('iterations')})"


@dataclass
class Table:
    caption: str
    header: Sequence[str]
    rows: list[Sequence[str]] = field(default_factory=list)

    def markdown(self) -> str:
        lines = [f"| {' | '.join(row)} |" for row in (self.header, *self.rows)]
        lines.insert(1, "|---" * len(self.header) + "|")
        return textwrap.fill(self.caption, 100) + "\n\n" + "\n".join(lines)


@dataclass
class Report:
    title: str
    tables: list[Table] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    records: Json = field(default_factory=dict)  # every run behind the tables

    def keep(self, subject: str, results: Mapping[str, Series]) -> None:
        """Records the runs, and says why any contender has no time."""
        self.records[subject] = {name: asdict(series) for name, series in results.items()}
        for name, series in results.items():
            if series.failure:
                self.remarks.append(f"{subject}, {name}: not timed; {series.failure}.")

    def markdown(self) -> str:
        parts = [f"## {self.title}", *(table.markdown() for table in self.tables if table.rows)]
        if self.remarks:
            parts.append("\n".join(f"- {remark}" for remark in self.remarks))
        return "\n\n".join(parts)
