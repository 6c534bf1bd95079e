"""The names of rows, which R and pandas write as a first column that has no cell in the header."""

from mixfield.data.tabular.cells import TextRow
from mixfield.data.tabular.row_shape import is_marked, is_word


def with_row_names(rows: list[TextRow], names: int) -> list[TextRow]:
    """The rows with one cell more than `names`, if they start with distinct labels or increasing counts."""
    body = [row for row in rows[-50:] if row.filled_width == names + 1 and row.numbers and not is_marked(row)]
    labels = [row.cells[0] for row in body]
    counts = [float(label) for label in labels if label.isdecimal()]
    increasing = len(counts) == len(labels) > 1 and counts == sorted(counts)
    plausible = (
        increasing or all(map(is_word, labels)) or (len(counts) == len(labels) and are_row_names(body))
    )
    return body if plausible and len(set(labels)) == len(labels) else []


def are_row_names(body: list[TextRow]) -> bool:
    """R quotes its row names, and both R and pandas count the rows unless some were removed."""
    labels = [row.cells[0] for row in body]
    first = int(labels[0]) if labels[0].isdecimal() and len(labels[0]) < 20 else 0
    counted = len(labels) > 1 and labels == [str(first + at) for at in range(len(labels))]
    return counted or all(row.text.startswith('"') for row in body)


def row_names_note(body: list[TextRow]) -> str:
    note = "the header is one name short, so the first column was taken as the names of the rows"
    return note if are_row_names(body) else f"warning: {note}: if it is not, give every column a name"
