"""Draw a campaign's figures from its tidy tables, and write one page that needs no other file."""

from pathlib import Path

import jinja2
import yaml

from mixfield.campaign.config import Campaign
from mixfield.data.output import atomic_path
from mixfield.errors import InputError
from mixfield.report.exports import save_captions, save_plots, save_tables
from mixfield.report.looks import variant_looks
from mixfield.report.sections.design import design_tables, seed_table
from mixfield.report.sections.studies import sections
from mixfield.report.sections.verdict import verdict_table
from mixfield.report.style import read_style
from mixfield.report.tidy import read_tables
from mixfield.solver.compute import ITERATIVE


def write_page(campaign: Campaign, page: Path, templates: Path, processes: int) -> None:
    """`templates` is the folder with the files that a user may edit."""
    for name in ("page.html", "figures.mplstyle"):
        if not (templates / name).is_file():
            raise InputError(f"{templates / name} is missing: copy it from a new campaign's reports folder")
    campaign = campaign.chosen()
    style = read_style(templates / "figures.mplstyle")
    tidy, looks = read_tables(page.parent / "tables"), variant_looks(campaign, style.colours)
    verdict, seeds = verdict_table(tidy), seed_table(campaign, tidy)
    design, studies = list(design_tables(campaign, tidy)), list(sections(campaign, tidy, looks))
    plots = [plot for study in studies for plot in study.plots]
    of_both = [name for name, study in campaign.scaling.items() if ITERATIVE in campaign.variants_of(study)]
    headline = next((plot for plot in plots for name in of_both if plot.name == f"{name}.times"), None)
    tables = [*filter(None, [verdict]), *design, *(each for study in studies for each in study.tables), seeds]
    images = save_plots(plots, page.parent / "figures", style, processes)
    save_tables(tables, page.parent / "report-tables")
    save_captions([*plots, *tables], page.parent / "captions")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(templates),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    settings = campaign.model_dump(mode="json", exclude_defaults=True)
    html = environment.get_template("page.html").render(
        campaign=campaign,
        config=yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, allow_unicode=True),
        statuses=tidy["fits"]["status"].value_counts().to_dict(),
        machines=tidy["provenance"][["hardware", "versions"]].drop_duplicates().to_dict("records"),
        headline=headline,
        verdict=verdict,
        design=design,
        studies=studies,
        seeds=seeds,
        images=images,
        looks=looks,
    )
    with atomic_path(page) as temporary:
        temporary.write_text(html, encoding="utf-8")
