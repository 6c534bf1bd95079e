def exhibits(folder, suffix, subcategory):
    """For `snakemake --report`: a category for each study."""
    return report(
        directory(f"{RESULTS}/{folder}"),
        patterns=[f"{{study,[^./]+}}.{{name}}.{suffix}"],
        caption="../captions/exhibit.rst",
        category="{study}",
        subcategory=subcategory,
        labels={"name": "{name}"},
    )
