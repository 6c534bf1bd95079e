rule fit_batch:
    input:
        lambda wildcards: PLAN.fits[wildcards.step].inputs,
    output:
        f"{RESULTS}/fits/{{step}}.nc",
    log:
        f"{RESULTS}/logs/fits/{{step}}.log",
    conda:
        environment_of(PLAN.fits)
    threads: threads_of(PLAN.fits)
    resources:
        **resources_of(PLAN.fits),
        checkpoint_flag=lambda wildcards: f"--checkpoint {PLAN.checkpoint(wildcards.step)}"
        * PLAN.campaign.checkpoints,
    params:
        job=lambda wildcards: PLAN.fits[wildcards.step].job.model_dump_json(),
    message:
        "Fitting {wildcards.step}"
    shell:
        "{resources.launcher} mixfield campaign fit {params.job:q} {input:q} {resources.checkpoint_flag}"
        " --grid {resources.grid} --threads {resources.rank_threads} --out {output:q} 2>&1 | tee {log:q}"
