rule fit_batch:
    input:
        lambda wildcards: PLAN.fits[wildcards.step].inputs,
    output:
        f"{RESULTS}/fits/{{step}}.nc",
    log:
        f"{RESULTS}/logs/fits/{{step}}.log",
    conda:
        "../../envs/cpu.yaml"
    threads: lambda wildcards: workflow.cores if PLAN.fits[wildcards.step].large else 1
    params:
        job=lambda wildcards: PLAN.fits[wildcards.step].job.model_dump_json(),
    message:
        "Fitting {wildcards.step}"
    shell:
        "mixfield campaign fit {params.job:q} {input:q} --threads {threads} --out {output:q} 2>&1 | tee {log:q}"
