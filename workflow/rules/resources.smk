# Each function takes a stage's steps, and gives a rule's directive for whichever step a job is.

from errno import ENOENT

from mixfield.workflow import (
    LAUNCH,
    SLURM,
    environment_file,
    local_cores,
    local_resources,
)


def cpu_environment(wildcards):
    return environment_file(workflow.basedir, "cpu.yaml")


def environment_of(steps):
    files = {"cpu": "cpu.yaml", "cuda": "gpu.yaml"}
    return lambda wildcards: environment_file(
        workflow.basedir, files[steps[wildcards.step].device]
    )


def threads_of(steps):
    def threads(wildcards):
        if CLUSTER:
            return CLUSTER.resources(steps[wildcards.step], attempt=1)["rank_threads"]
        if workflow.non_local_exec:
            raise WorkflowError(
                "--config replaces the profile's own: add site=cluster/site.yaml to it"
            )
        return local_cores(steps[wildcards.step], workflow.cores)

    return threads


def resources_of(steps):
    def resource(name):
        def value(wildcards, input, threads, attempt):
            step = steps[wildcards.step]
            if not CLUSTER:
                return local_resources(step, threads).get(name)
            known = CLUSTER.resources(step, attempt)
            if name in SLURM and known.keys().isdisjoint(SLURM):
                # A dry run shows <TBD> for a resource that waits for a missing input.
                raise FileNotFoundError(ENOENT, "Not read yet", input[0])
            return known.get(name)

        return value

    return {name: resource(name) for name in (LAUNCH + SLURM if CLUSTER else LAUNCH)}
