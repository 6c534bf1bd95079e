from mixfield.workflow import TABLES, as_argument

REPORTS = Path(workflow.basedir, "reports")


report: "../captions/campaign.rst"


rule gather_tables:
    input:
        fits=[f"{RESULTS}/fits/{step}.nc" for step in PLAN.fits],
        timings=[f"{RESULTS}/timings/{step}.nc" for step in PLAN.timings],
    output:
        [f"{RESULTS}/tables/{table}.csv" for table in TABLES],
    log:
        f"{RESULTS}/logs/tables.log",
    localrule: True
    conda:
        cpu_environment
    threads: 8
    params:
        # Thousands of paths would overflow a command line, so the command finds them from the config.
        campaign=lambda wildcards: as_argument(PLAN.campaign),
    message:
        "Gathering the tables"
    shell:
        "mixfield campaign gather {params.campaign:q} --processes {threads} 2>&1 | tee {log:q}"


rule draw_report:
    input:
        tables=rules.gather_tables.output,
        script=REPORTS / "draw_report.py",
        sources=sorted(
            path
            for suffix in ("py", "html", "css", "mplstyle")
            for path in REPORTS.glob(f"*.{suffix}")
        ),
    output:
        page=report(
            f"{RESULTS}/report.html",
            caption="../captions/page.rst",
            category="campaign",
            subcategory="Page",
        ),
        figures=exhibits("figures", "png", "Figures"),
        tables=exhibits("report-tables", "csv", "Tables"),
        captions=directory(f"{RESULTS}/captions"),
    log:
        f"{RESULTS}/logs/report.log",
    localrule: True
    conda:
        cpu_environment
    threads: 8
    params:
        campaign=lambda wildcards: as_argument(PLAN.campaign),
    message:
        "Drawing the report"
    shell:
        "python {input.script:q} {params.campaign:q} {output.page:q} {threads} 2>&1 | tee {log:q}"
