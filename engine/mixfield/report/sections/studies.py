"""Each study's figures and tables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from mixfield.campaign.config import Campaign
from mixfield.report.exhibits import Exhibit, PageTable, Plot
from mixfield.report.looks import Look
from mixfield.report.own_units import in_own_units
from mixfield.report.sections.fits import fit_exhibits
from mixfield.report.sections.scaling import scaling_exhibits
from mixfield.report.tidy import Tables, in_order, only

MOST_FACETS = 48
"""Of one study. More would make a page that nobody reads."""


@dataclass(frozen=True)
class StudySection:
    study: str
    plots: list[Plot]
    tables: list[PageTable]
    note: str


def sections(campaign: Campaign, tables: Tables, looks: Mapping[str, Look]) -> Iterator[StudySection]:
    for name in (*campaign.fits, *campaign.scaling):
        own = only(tables, "study", [name])
        facets = in_order(own["fits" if name in campaign.fits else "speedups"], "facet")
        own = only(own, "facet", facets[:MOST_FACETS])
        if name in campaign.fits and not own["points"].empty:
            own = in_own_units(campaign, name, own)
        exhibits: list[Exhibit] = list(
            fit_exhibits(name, campaign, own, looks)
            if name in campaign.fits
            else scaling_exhibits(name, campaign.scaling[name], own, looks)
        )
        note = f"These are the first {MOST_FACETS} of {len(facets):,} cases. The CSV tables hold them all."
        yield StudySection(
            name,
            [each for each in exhibits if isinstance(each, Plot)],
            [each for each in exhibits if isinstance(each, PageTable)],
            note * (len(facets) > MOST_FACETS),
        )
