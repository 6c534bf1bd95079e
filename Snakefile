# A mixfield campaign: `snakemake --cores all --configfile CONFIG`. See docs/campaigns.md.

from pathlib import Path

from snakemake.exceptions import WorkflowError

from mixfield.campaign.plan import Plan
from mixfield.campaign.validation import validate
from mixfield.errors import InputError

# Snakemake merges configs key by key, so the demo's scenarios would leak into any other campaign.
if not workflow.configfiles:

    configfile: Path(workflow.basedir, "config", "demo.yaml")


try:
    PLAN = Plan(validate(config, workflow.configfiles))
except InputError as error:
    raise WorkflowError(str(error)) from None

RESULTS = PLAN.folder


include: "workflow/rules/data.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/scaling.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        rules.draw_report.output.page,
