"""`bt factors`"""

from typing import Annotated

from typer import Argument, Option

from netedge.cli.study_options import StudyOptions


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
    by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Also measure within these groups, such as sector."),
    ] = None,
    control: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="Run Fama-MacBeth regressions beside this. Repeat it for more."
        ),
    ] = None,
    *,
    options: StudyOptions,
) -> None:
    """Find which features predict at all, without spending the validation data."""
    from netedge.api import factors

    options.call(
        factors,
        source,
        target=target,
        method=method,
        lags=lags,
        split=split,
        normalize=normalize or None,
        by=by,
        controls=control or None,
    )
