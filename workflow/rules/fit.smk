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
    params:
        job=lambda wildcards: PLAN.fits[wildcards.step].job.model_dump_json(),
        checkpoint=lambda wildcards: PLAN.checkpoint(wildcards.step),
    message:
        "Fitting {wildcards.step}"
    shell:
        "{resources.launcher} mixfield campaign fit {params.job:q} {input:q} --checkpoint {params.checkpoint:q}"
        " --grid {resources.grid} --threads {resources.rank_threads} --out {output:q} 2>&1 | tee {log:q}"
