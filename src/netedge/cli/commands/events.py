"""`bt events`"""

from typing import Annotated

from typer import Option

from netedge.cli import options as opt
from netedge.cli.study_options import StudyOptions


def command(
    config: opt.ConfigPath,
    when: Annotated[
        str | None,
        Option(metavar="EXPRESSION", help="An event is each bar on which this holds."),
    ] = None,
    file: Annotated[
        str | None, Option(metavar="PATH", help="Or each row of this file of dates and symbols.")
    ] = None,
    window: Annotated[
        str | None, Option(metavar="FIRST..LAST", help="In bars from the event. Default: -5..20.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="EXPRESSION", help="Split the events by quantile of this.")
    ] = None,
    quantiles: Annotated[int | None, Option(metavar="N", help="How many. Default: 5.")] = None,
    against: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="The normal return: benchmark, beta, own_mean, zero or a column of data.groups.",
        ),
    ] = None,
    *,
    options: StudyOptions,
) -> None:
    """Measure mean abnormal returns around an event, leaving the holdout sealed."""
    from netedge.api import events

    options.call(
        events,
        config,
        when=when,
        file=file,
        window=window,
        by=by,
        quantiles=quantiles,
        against=against,
    )
