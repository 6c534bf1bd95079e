"""`mixfield loglik`."""

from typing import Annotated

import typer

from mixfield.cli.files import file_rows, read_data, switches_of
from mixfield.cli.groups import with_groups
from mixfield.cli.inputs import InputFlags
from mixfield.cli.messages import progress
from mixfield.cli.options import THETA_FLAG, ComputeFlags, Data, Json, ModelFlags, Verify
from mixfield.cli.parsing import parse_theta
from mixfield.cli.records import likelihood_lines, likelihood_record, print_json, print_lines
from mixfield.solver.remedies import Remedies, advising

_REMEDIES = Remedies(replicates="split the file into parts of at most {} replicates")


@with_groups
def loglik(
    *,
    data: Data,
    theta: Annotated[list[str], THETA_FLAG],
    repeat: Annotated[int, typer.Option(min=1, metavar="K", help="Time K whole evaluations.")] = 1,
    verify: Verify = False,
    as_json: Json = False,
    model_flags: ModelFlags,
    compute_flags: ComputeFlags,
    input_flags: InputFlags,
) -> None:
    """Evaluate the log-likelihood at given parameters.

    \b
    Example:
      mixfield loglik field.csv --theta variance=1.5,range=0.1,smoothness=0.6 --precision 10D:90S --verify
    """
    parameters = parse_theta(theta, "--theta")
    compute, selection = compute_flags.settings(), input_flags.settings()
    model_flags.check(parameters, **switches_of(data, selection))
    observations = read_data(data, selection)
    model = model_flags.for_data(observations, parameters)

    from mixfield.cli.analysis import beside_values
    from mixfield.inference.likelihood import loglik_replicates

    with (
        advising(_REMEDIES),
        file_rows(observations),
        progress(f"evaluating at {len(observations.rows)} points"),
    ):
        results = loglik_replicates(
            observations.locations,
            observations.values,
            parameters,
            model=model,
            compute=compute,
            **beside_values(observations),
            repeat=repeat,
            verify=verify,
        )
    for replicate, result in enumerate(results):
        if as_json:
            print_json({"replicate": replicate} | likelihood_record(result))
        else:
            print_lines(likelihood_lines(result), replicate, len(results))
