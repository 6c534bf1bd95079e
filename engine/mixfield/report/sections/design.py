"""What the config asked for, as tables."""

from collections.abc import Iterator

import pandas as pd

from mixfield.campaign.config import Campaign, Study
from mixfield.campaign.config.sources import Dataset, Scenario
from mixfield.report.cells import without_empty
from mixfield.report.exhibits import PageTable
from mixfield.report.tidy import Tables, split
from mixfield.solver.compute import ITERATIVE


def design_tables(campaign: Campaign, tables: Tables) -> Iterator[PageTable]:
    if campaign.scenarios:
        caption = (
            "Fields in the unit square, simulated in FP64. The effective range is the "
            "distance at which correlation falls to 0.05. A study's sweep or sizes replace these values."
        )
        caption += _about_the_models(list(campaign.scenarios.values()))
        if iterative := [name for name, each in campaign.scenarios.items() if each.solver == ITERATIVE]:
            caption += f" The iterative solver simulated {', '.join(iterative)}."
        yield PageTable("campaign.scenarios", "Scenarios", caption, _scenarios(campaign), labels=3)
    if campaign.datasets:
        files = split(tables["provenance"], "file")
        notes = [f"{name} is from {dataset.title}." for name, dataset in campaign.datasets.items()]
        notes += [
            f"{file.removeprefix('datasets/').removesuffix('.nc')}: {note}"
            for file, rows in files.items()
            if file.startswith("datasets/") and (note := rows["notes"].iloc[0])
        ]
        rows = [{"Dataset": name, "Steps": _steps(each)} for name, each in campaign.datasets.items()]
        yield PageTable("campaign.datasets", "Datasets", "One field each.", pd.DataFrame(rows), notes)
    caption = "Within a study, every variant has the same fields, the same split and the same start."
    if campaign.fits:
        caption += f" A share of {campaign.holdout:g} of the points is held out, unless a test file is given."
    yield PageTable("campaign.studies", "Studies", caption, _studies(campaign), labels=6)


def seed_table(campaign: Campaign, tables: Tables) -> PageTable:
    seeds = pd.concat(tables[name][["data", "replicate", "seed"]] for name in ("fits", "timings"))
    rows = [
        {
            "Data": name,
            "Fields": f"{each['replicate'].max():,}",
            "Seed of the first": str(each["seed"].iloc[0]),
        }
        for name, each in split(seeds, "data").items()
    ]
    caption = (
        f"The campaign's seed is {campaign.seed}. Each other follows from it, the data's name and the "
        "replicate's number, and stands in its rows of fits.csv and timings.csv."
    )
    return PageTable("campaign.seeds", "Seeds", caption, pd.DataFrame(rows), labels=1)


def _about_the_models(scenarios: list[Scenario]) -> str:
    models = [each.true_model for each in scenarios]
    skewed = any(each.transform for each in models)
    sentences = {
        " The fields are Gaussian, with mean zero.": not skewed,
        " A field with a power, or with g and h, is a transform of a Gaussian field, and any other is "
        "Gaussian itself. The Gaussian field's mean is zero unless it is given.": skewed,
        " One dimension is the unit interval, and three are the unit cube.": any(
            each.dimensions != 2 for each in scenarios
        ),
        " With an angle and a ratio, a range is along the long axis.": any(
            each.anisotropy for each in models
        ),
        " In space and time, each location has one time, uniform from 0 to 1.": any(
            each.time for each in models
        ),
        " The error is a known standard deviation, the same for every value.": any(
            each.error for each in models
        ),
    }
    return "".join(sentence for sentence, applies in sentences.items() if applies)


def _scenarios(campaign: Campaign) -> pd.DataFrame:
    all_plane = all(each.dimensions == 2 for each in campaign.scenarios.values())
    rows = [
        {
            "Scenario": name,
            "Kernel": scenario.kernel,
            "Design": scenario.design,
            "n": f"{scenario.n:,}",
            **({} if all_plane else {"Dimensions": str(scenario.dimensions)}),
            **{key.replace("_", " ").capitalize(): f"{x:g}" for key, x in scenario.theta.given().items()},
            **({"Mean": f"{scenario.mean:g}"} if scenario.mean else {}),
            **({"Error": f"{scenario.error:g}"} if scenario.error else {}),
        }
        for name, scenario in campaign.scenarios.items()
    ]
    return pd.DataFrame(rows).fillna("")


def _steps(dataset: Dataset) -> str:
    steps = {
        f"take times from {dataset.time}": dataset.time,
        f"take known errors from {dataset.error}": dataset.error,
        "take logarithms": dataset.log,
        f"draw {dataset.subset or 0:,} points ({dataset.subset_by})": dataset.subset,
        "remove the least-squares plane": dataset.detrend,
        "hold out the test file": dataset.test,
        f"hold out points ({dataset.holdout_by})": not dataset.test,
        "scale into the unit square and to variance 1": dataset.scale,
    }
    return ", ".join(step for step, taken in steps.items() if taken)


def _studies(campaign: Campaign) -> pd.DataFrame:
    def row(name: str, study: Study, work: str) -> dict[str, str]:
        simulated = any(each in campaign.scenarios for each in study.names)
        return {
            "Study": name,
            "Work": work,
            "Data": ", ".join(study.names),
            "Variants": ", ".join(campaign.variants_of(study)),
            "Swept": "; ".join(f"{key}: {', '.join(map(str, each))}" for key, each in study.sweep.items()),
            "Replicates": f"{study.replicates:,}" * simulated,
        }

    rows = []
    for name, arm in campaign.fits.items():
        model = [
            f"{key} {value}".lower() for key, value in arm.model.model_dump(exclude_defaults=True).items()
        ]
        method = [] if "method" in arm.sweep else [f"{arm.method} method"]
        rows.append(row(name, arm, ", ".join(["fits", *method, *model])))
    for name, scaling in campaign.scaling.items():
        ranks = f"; ranks {', '.join(map(str, scaling.ranks))}" if scaling.ranks else ""
        rows.append(row(name, scaling, f"timings at n = {', '.join(map(str, scaling.sizes))}{ranks}"))
    return without_empty(pd.DataFrame(rows))
