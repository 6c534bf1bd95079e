rule time_variants:
    input:
        lambda wildcards: PLAN.timings[wildcards.step].inputs,
    output:
        f"{RESULTS}/timings/{{step}}.nc",
    log:
        f"{RESULTS}/logs/timings/{{step}}.log",
    # Run back to back, so that no core idles while other jobs drain.
    priority: 1
    conda:
        environment_of(PLAN.timings)
    threads: threads_of(PLAN.timings)
    resources:
        **resources_of(PLAN.timings),
    params:
        job=lambda wildcards: PLAN.timings[wildcards.step].job.model_dump_json(),
    message:
        "Timing {wildcards.step}"
    shell:
        "{resources.launcher} mixfield campaign time {params.job:q} {input:q}"
        " --grid {resources.grid} --threads {resources.rank_threads} --out {output:q} 2>&1 | tee {log:q}"
