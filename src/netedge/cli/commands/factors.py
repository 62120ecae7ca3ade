"""`bt factors`"""

from typing import Annotated

from typer import Argument, Option

from netedge.cli import options as opt


def command(
    source: Annotated[
        str,
        Argument(
            metavar="PANEL|CONFIG",
            help="A table of timestamp, features and a target, or a config's YAML file.",
        ),
    ],
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The panel's column to predict.")
    ] = None,
    method: Annotated[
        str | None, Option(metavar="spearman|pearson", help="The IC's kind. Default: spearman.")
    ] = None,
    lags: Annotated[
        int | None,
        Option(metavar="N", help="Of the Newey-West t. Default: enough for the label's overlap."),
    ] = None,
    split: Annotated[
        str | None,
        Option(metavar="train|all", help="What to rank on; all spends the validation data."),
    ] = None,
    normalize: Annotated[
        bool, Option("--normalize", help="Rank features to -0.5..0.5 within each period.")
    ] = False,
    out: opt.Out = None,
    prices: opt.Prices = None,
    sets: opt.Sets = None,
    no_cache: opt.NoCache = False,
    runs_dir: opt.RunsDir = None,
    json: opt.Json = False,
) -> None:
    """Find which features predict at all, without spending the validation data."""
    from netedge.api import factors
    from netedge.cli.output import print_run, shown_progress
    from netedge.cli.overrides import overrides

    with shown_progress() as progress:
        results = factors(
            source,
            target=target,
            method=method,
            lags=lags,
            split=split,
            normalize=normalize or None,
            overrides=overrides(sets, prices=prices),
            **opt.how(out, runs_dir, no_cache, None, progress),
        )
    print_run(results, as_json=json)
