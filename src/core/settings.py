"""The decorator and field types of classes that are built from a config."""

from typing import Annotated, Literal, cast, dataclass_transform

from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

Folds = Annotated[int, Field(ge=2, le=100_000)]
Language = Annotated[str, Field(pattern=r"^[a-z]{2,3}(-\w+)*$")]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
# Selects a run's tests and headline. A paper's apply only to that paper's kind of dataset.
Statistics = Literal["default", "henlein2022", "jones2022"]
# For each column that a dataset reads, its name in the user's file if that differs.
type Columns[Name: str] = dict[Name, str | None]

_VALIDATION_CONFIG = ConfigDict(extra="forbid", arbitrary_types_allowed=True, coerce_numbers_to_str=True)


@dataclass_transform(kw_only_default=True)
def configurable[T](cls: type[T]) -> type[T]:
    """Return `cls` as a keyword-only dataclass whose constructor validates each field's type and range.

    An invalid value or an unknown keyword raises pydantic's `ValidationError`, which a run reports in one
    line.
    """
    return cast(type[T], dataclass(cls, kw_only=True, eq=False, config=_VALIDATION_CONFIG))
