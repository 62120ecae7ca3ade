"""`bt fetch`: the downloads that a config names."""

from netedge.config.load import Config
from netedge.core.errors import ConfigError, Problem
from netedge.core.journal import Journal
from netedge.data import yahoo
from netedge.data.settings import PriceSource, sources_in


def fetch(config: Config, journal: Journal, *, refresh: bool = False) -> list[yahoo.Download]:
    sources = [s for s in sources_in(config.experiment) if isinstance(s, PriceSource) and s.yahoo]
    with config.locating_errors(), journal.stage("downloading"):
        if not sources:
            example = "{path: data/prices.parquet, yahoo: {symbols: [SPY, TLT]}}"
            message = f"this names no download. One looks like {example}"
            raise ConfigError(Problem(("data", "prices"), message))
        return [yahoo.fetch(source, journal.on_progress, refresh=refresh) for source in sources]
