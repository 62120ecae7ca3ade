"""`bt fetch`: the downloads that a config names."""

from netedge.config.load import Config
from netedge.core.errors import ConfigError, Problem
from netedge.core.progress import Progress
from netedge.data.readers import yahoo
from netedge.data.settings import PriceSource, sources_in


def fetch(config: Config, progress: Progress, *, refresh: bool = False) -> list[yahoo.Download]:
    sources = [s for s in sources_in(config.experiment) if isinstance(s, PriceSource) and s.yahoo]
    with config.locating_errors(), progress.stage("downloading"):
        if not sources:
            example = "{path: data/prices.parquet, yahoo: {symbols: [SPY, TLT]}}"
            message = f"this names no download. One looks like {example}"
            raise ConfigError(Problem(("data", "prices"), message))
        return [yahoo.fetch(source, progress.on_progress, refresh=refresh) for source in sources]
