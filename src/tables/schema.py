"""The columns that a kind of dataset declares, and their assignment to a table's columns."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..core.errors import ObjectloreError, format_names
from ..core.setting_syntax import format_mapping_setting
from .table import NO_COLUMN, Names, Table, fold_header


@dataclass(frozen=True)
class Schema:
    """The `roles` of a table's columns. A header row is one that names all the `required` roles."""

    roles: Sequence[str]
    required: Sequence[str]
    # For a role, further headers that mean it, by priority.
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Whether a table with no such header is read as a matrix, with names above columns of values.
    allows_matrix: bool = False
    # `dataset.columns`, and the roles whose entry in it may be meant for another file.
    names: Names = field(default_factory=dict)
    shared: Collection[str] = ()

    def list_headers(self, role: str) -> list[str]:
        """Return the headers that the column with `role` may have, by priority."""
        defaults = [role, *self.aliases.get(role, ())]
        if name := self.names.get(role):
            return [name, *defaults] if role in self.shared else [name]
        return defaults

    def list_missing_roles(self, header: Sequence[str]) -> list[str]:
        """Return the required roles that `header` does not name."""
        keys = set(map(fold_header, header))
        return [role for role in self.required if keys.isdisjoint(map(fold_header, self.list_headers(role)))]

    def assign_roles(self, table: Table) -> Table:
        """Return `table` with the roles that its header names. Those in `names` take precedence."""
        roles, names = dict[int, str](), {role: self.names.get(role) for role in self.roles}
        for role in sorted(self.roles, key=lambda role: not names[role]):
            if names[role] == NO_COLUMN:
                continue
            if header := next(filter(table.has, self.list_headers(role)), None):
                roles.setdefault(table.get_index(header), role)
            elif names[role] and role not in self.shared:
                reason = f"has no column {names[role]!r}, which dataset.columns.{role} names"
                raise ObjectloreError(f"{table.name} {reason}. It has {format_names(table.header, 30)}.")
        return replace(table, roles=roles, names=names)


def format_columns_setting(roles: Iterable[str]) -> str:
    """Return the setting that names the columns of `roles`."""
    return format_mapping_setting("dataset.columns", dict.fromkeys(roles, "NAME"))
