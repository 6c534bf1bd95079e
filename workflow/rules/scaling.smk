rule time_variants:
    output:
        f"{RESULTS}/timings/{{step}}.nc",
    log:
        f"{RESULTS}/logs/timings/{{step}}.log",
    # Run back to back, so that no core idles while other jobs drain.
    priority: 1
    conda:
        "../../envs/cpu.yaml"
    # Taking every core keeps every other job off the machine.
    threads: workflow.cores
    params:
        job=lambda wildcards: PLAN.timings[wildcards.step].job.model_dump_json(),
    message:
        "Timing {wildcards.step}"
    shell:
        "mixfield campaign time {params.job:q} --threads {threads} --out {output:q} 2>&1 | tee {log:q}"
