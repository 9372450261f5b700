"""What the exports of survey tools hold besides their data."""

import re
from urllib.parse import unquote

from .table import Table

PCIBEX_MARKER = "# Columns below this comment are as follows"
# The headers of the participant in exports of Qualtrics, Gorilla and PCIbex.
PARTICIPANT_HEADERS = ("ResponseId", "Participant Private ID", "PCIbex submission")
# Only an export with a row for each event, as Gorilla and PCIbex write them, has one of these headers.
EVENT_LOG_HEADERS = ("Event Index", "PCIbex submission")


def parse_pcibex(text: str) -> list[dict[str, str]]:
    """Return a record for each line of a PCIbex export. Its comments rename the columns as they go."""
    names: dict[int, str] = {}
    records = []
    for line in re.split("\r\n|[\r\n]", text):
        if match := re.match(r"# (\d+)\. (.+?)\.?,*$", line):
            names[int(match[1])] = match[2]
        cells = [] if line.startswith("#") or not line.strip(", ") else line.split(",")
        record = {names.get(number, ""): unquote(cell) for number, cell in enumerate(cells, 1)}
        record = {name: cell for name, cell in record.items() if cell not in ("NULL", "undefined")}
        # The time of reception and the hash of the address identify a participant only together.
        records.append(record and record | {"PCIbex submission": " ".join(cells[:2])})
    return records


def drop_qualtrics_rows(table: Table) -> Table:
    """Return `table` without the further header rows of a Qualtrics export, its previews and its tests."""
    if not table.has("ResponseId"):
        return table
    first_ids = table.get_texts("ResponseId")[:2]
    header_rows = [
        row for row, text in enumerate(first_ids) if text.startswith(("Response ID", '{"ImportId"'))
    ]
    table = table.select_rows([row > max(header_rows, default=-1) for row in range(len(table.cells))])
    statuses = (
        table.get_texts("Status")
        if table.has("Status") and table.has("StartDate")
        else [""] * len(table.cells)
    )
    test_statuses = {"Survey Preview", "Survey Test", "Spam", "1", "2", "8"}
    return table.select_rows([status not in test_statuses for status in statuses], "are previews or spam")
