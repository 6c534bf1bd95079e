"""Draw a campaign's figures from its tidy tables, and write one page that needs no other file.

Usage: python draw_report.py CAMPAIGN_AS_JSON results/NAME/report.html
"""

import base64
import sys
from pathlib import Path

import jinja2
import yaml
from matplotlib.figure import Figure

from looks import use_theme, variant_looks
from mixfield.campaign.config import Campaign
from mixfield.data.output import atomic_path
from page_tables import scenario_table
from sections import sections
from tidy import read_tables


def save_figure(figure: Figure, path: Path) -> str:
    """Write a PNG file, and return it as an address that holds the picture itself."""
    figure.savefig(path, dpi=150)
    return "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()


def draw_report(campaign: Campaign, page: Path) -> None:
    use_theme()
    (page.parent / "figures").mkdir(exist_ok=True)
    tables, looks = read_tables(page.parent / "tables"), variant_looks(campaign)
    contents = list(sections(campaign, tables, looks))
    images = {
        exhibit.name: save_figure(exhibit.figure, page.parent / "figures" / f"{exhibit.name}.png")
        for section in contents
        for exhibit in section.exhibits
        if exhibit.figure
    }
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    settings = campaign.model_dump(mode="json", exclude_defaults=True)
    html = templates.get_template("page.html").render(
        campaign=campaign,
        config=yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, allow_unicode=True),
        scenarios=scenario_table(campaign),
        statuses=tables.fits["status"].value_counts().to_dict(),
        machines=tables.provenance[["hardware", "versions"]].drop_duplicates().to_dict("records"),
        sections=contents,
        images=images,
        looks=looks,
    )
    with atomic_path(page) as temporary:
        temporary.write_text(html, encoding="utf-8")


if __name__ == "__main__":
    draw_report(Campaign.model_validate_json(sys.argv[1]), Path(sys.argv[2]))
