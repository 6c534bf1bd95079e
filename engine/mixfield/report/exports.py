"""Write each figure and table as files of its own, with a caption for `snakemake --report`."""

import base64
import re
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mixfield.report.exhibits import Exhibit, PageTable, Plot
from mixfield.report.style import FigureStyle


@dataclass(frozen=True)
class Image:
    """`address` holds the picture itself, and `width` is in a page's pixels."""

    address: str
    width: int


def save_plots(plots: Sequence[Plot], folder: Path, style: FigureStyle, processes: int) -> dict[str, Image]:
    folder.mkdir(exist_ok=True)
    with ProcessPoolExecutor(min(processes, len(plots) or 1), initializer=style.apply) as pool:
        images = pool.map(partial(_save_plot, folder=folder), plots)
        return {plot.name: image for plot, image in zip(plots, images, strict=True)}


def _save_plot(plot: Plot, folder: Path) -> Image:
    figure, png = plot.draw(), folder / f"{plot.name}.png"
    figure.savefig(png, dpi=150)
    # Laying the panels out takes as long as drawing them.
    figure.set_layout_engine("none")
    figure.savefig(folder / f"{plot.name}.pdf", dpi=300, metadata={"CreationDate": None})
    address = "data:image/png;base64," + base64.b64encode(png.read_bytes()).decode()
    return Image(address, int(96 * figure.get_figwidth()))


def save_tables(tables: Sequence[PageTable], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for table in tables:
        # The mark makes a spreadsheet read UTF-8.
        table.cells.to_csv(folder / f"{table.name}.csv", index=False, encoding="utf-8-sig")
        columns = "".join("lr"[index >= table.labels] for index in range(table.cells.shape[1]))
        style = (
            table.cells.style.hide(axis="index").format(escape="latex").format_index(escape="latex", axis=1)
        )
        style.to_latex(folder / f"{table.name}.tex", column_format=columns, hrules=True, encoding="utf-8")


def save_captions(exhibits: Sequence[Exhibit], folder: Path) -> None:
    """In reStructuredText, with every sign escaped, since a caption can hold a file's name."""
    folder.mkdir(exist_ok=True)
    for exhibit in exhibits:
        paragraphs = filter(None, [exhibit.title, exhibit.caption, *exhibit.notes])
        escaped = (re.sub(r"([^\w\s]|_)", r"\\\1", " ".join(each.split())) for each in paragraphs)
        (folder / f"{exhibit.name}.rst").write_text("\n\n".join(escaped) + "\n", encoding="utf-8")
