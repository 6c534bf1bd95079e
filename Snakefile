# A mixfield campaign: `snakemake --cores all --configfile CONFIG`. See docs/campaigns.md.
# On Slurm: `snakemake --profile cluster --configfile CONFIG`. See docs/clusters.md.

from pathlib import Path

from snakemake.exceptions import WorkflowError

from mixfield.workflow import (
    Cluster,
    InputError,
    Plan,
    check_local_run,
    read_site,
    read_tree,
    supervise_slurm_jobs,
    validate,
)

# Snakemake merges configs key by key, so the demo's scenarios would leak into any other campaign.
if not workflow.configfiles:
    # `mixfield init` writes campaign.yaml.
    own = Path(workflow.basedir, "config", "campaign.yaml")
    default = own if own.exists() else own.with_name("demo.yaml")
    try:
        # Snakemake would write out every alias, however many there are.
        read_tree(default)
    except InputError as error:
        raise WorkflowError(str(error)) from None

    configfile: default


try:
    # The cluster profile sets `site`, which is no part of the campaign.
    settings = {key: value for key, value in config.items() if key != "site"}
    PLAN = Plan(
        validate(settings, workflow.configfiles),
        # Each job on a cluster reads this file too, and need not look at the finished results.
        check_earlier_runs=workflow.is_main_process,
    )
    CLUSTER = (
        Cluster(PLAN, read_site(str(config["site"]))) if "site" in config else None
    )
    if CLUSTER and workflow.is_main_process:
        CLUSTER.check()
        supervise_slurm_jobs()
except InputError as error:
    raise WorkflowError(str(error)) from None


# Only a real run gets here, so a campaign of any size can still be planned, and a finished one redrawn.
onstart:
    if not (CLUSTER or workflow.touch or workflow.execution_settings.keep_going):
        try:
            jobs = workflow.dag.needrun_jobs()
            check_local_run(PLAN, (path for job in jobs for path in job.output))
        except InputError as error:
            raise WorkflowError(str(error)) from None


RESULTS = PLAN.folder


include: "workflow/rules/resources.smk"
include: "workflow/rules/exhibits.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/scaling.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        rules.draw_report.output.page,
