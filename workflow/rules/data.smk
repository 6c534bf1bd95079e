rule simulate_fields:
    output:
        f"{RESULTS}/scenarios/{{step}}.nc",
    log:
        f"{RESULTS}/logs/scenarios/{{step}}.log",
    conda:
        environment_of(PLAN.simulations)
    threads: threads_of(PLAN.simulations)
    resources:
        **resources_of(PLAN.simulations),
    params:
        job=lambda wildcards: PLAN.simulations[wildcards.step].job.model_dump_json(),
    message:
        "Simulating {wildcards.step}"
    shell:
        "{resources.launcher} mixfield campaign simulate {params.job:q}"
        " --grid {resources.grid} --threads {resources.rank_threads} --out {output:q} 2>&1 | tee {log:q}"


rule subset_field:
    input:
        lambda wildcards: PLAN.subsets[wildcards.step].inputs,
    output:
        f"{RESULTS}/datasets/{{step}}.nc",
    log:
        f"{RESULTS}/logs/datasets/{{step}}.log",
    # A file that cannot be read should stop the campaign at once.
    priority: 2
    localrule: True
    conda:
        cpu_environment
    params:
        job=lambda wildcards: PLAN.subsets[wildcards.step].job.model_dump_json(),
    message:
        "Reading {wildcards.step}"
    shell:
        "mixfield campaign subset {params.job:q} --out {output:q} 2>&1 | tee {log:q}"
