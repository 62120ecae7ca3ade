"""Daily prices from Yahoo Finance, through yfinance.

Each symbol is saved as it arrives, in a hidden folder beside the file, so a second try asks only
for the rest. The file itself appears when every symbol is there, and never before.
"""

import json
import logging
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from types import ModuleType
from urllib.parse import quote
from zoneinfo import ZoneInfo

import polars as pl

from netedge.core.errors import InputError, import_extra, listing
from netedge.data.readers.files import reading
from netedge.data.settings import PriceSource, Yahoo
from netedge.runtime.tasks import content_key

OnProgress = Callable[[int, int], None]
"""Told how many symbols are done, and of how many."""

_REQUEST = "netedge.yahoo"  # the key under which the file's metadata says what was asked for
_COLUMNS = {
    "Open": "open",
    "High": "high",
    "Low": "low",
    "Close": "close",
    "Adj Close": "adj_close",
    "Volume": "volume",
    "Dividends": "dividends",
    "Stock Splits": "stock_splits",
}
_RESUMES_FOR = timedelta(hours=12)
_SETTLES_IN = timedelta(minutes=30)  # quotes are delayed, and the closing auction comes late
_FAILURES_IN_A_ROW = 5  # then it is the connection, and more tries would only wait


@dataclass(frozen=True)
class Download:
    path: str
    symbols: int
    rows: int
    first: date
    last: date
    downloaded: int
    """How many symbols were asked of Yahoo this time."""


def is_missing(source: PriceSource) -> bool:
    """Whether the source names a download that its file does not hold."""
    path = Path(source.path)
    if not source.yahoo or not path.exists():
        return bool(source.yahoo)
    with reading(source.path):
        request = pl.read_parquet_metadata(path).get(_REQUEST)
    if request is None:
        raise InputError(
            f"{path} was not written by bt fetch, so it is left alone. Choose another path for "
            "the download, or remove yahoo from the config to read this file."
        )
    return request != _request(source.yahoo)


def fetch(source: PriceSource, progress: OnProgress, *, refresh: bool = False) -> Download:
    """Download the source's file if it is missing. Old history is replaced, never added to."""
    assert source.yahoo
    path, downloaded = Path(source.path), 0
    if is_missing(source) or refresh:
        try:
            downloaded = _download(source.yahoo, path, progress)
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    day = pl.col("timestamp")
    figures = pl.scan_parquet(path, glob=False).select(
        pl.n_unique("symbol"), pl.len(), first=day.min(), last=day.max()
    )
    symbols, rows, first, last = figures.collect().row(0)
    return Download(source.path, symbols, rows, first, last, downloaded)


def _request(yahoo: Yahoo) -> str:
    dates = yahoo.model_dump(mode="json", exclude={"symbols"})
    return json.dumps({"symbols": sorted(set(yahoo.symbols)), **dates})


def _download(yahoo: Yahoo, path: Path, progress: OnProgress) -> int:
    yfinance = import_extra("yfinance", "yahoo")
    folder = path.with_name(f".{path.name}.partial")
    dated = folder / content_key(yahoo.start, yahoo.end)
    as_of = _started(dated, yahoo)
    parts = {symbol: dated / f"_{quote(symbol, '')}.parquet" for symbol in sorted(yahoo.symbols)}
    wanted = [symbol for symbol, part in parts.items() if not part.exists()]
    failures: dict[str, str] = {}
    in_a_row = 0
    with _raising(yfinance):
        for done, symbol in enumerate(wanted, len(parts) - len(wanted)):
            progress(done, len(parts))
            try:
                rows = _history(yfinance, symbol, yahoo, as_of)
            except Exception as error:  # the library passes on whatever its transport raises
                failures[symbol], is_limit = _reason(error, yfinance)
                in_a_row += not isinstance(error, yfinance.exceptions.YFTickerMissingError)
                if is_limit or in_a_row >= _FAILURES_IN_A_ROW:
                    break
            else:
                in_a_row = 0
                _write(rows, parts[symbol], {})
    if failures:
        saved = sum(part.exists() for part in parts.values())
        raise InputError(_failed(failures, saved, len(parts), path))
    table = pl.concat(pl.read_parquet(part, glob=False) for part in parts.values())
    _write(table, path, {_REQUEST: _request(yahoo)})
    shutil.rmtree(folder)
    return len(wanted)


def _started(folder: Path, yahoo: Yahoo) -> datetime:
    """When the download began. Symbols that come later must not get more bars than the others."""
    now, marker = datetime.now(UTC), folder / "started"
    if marker.exists():
        then = datetime.fromisoformat(marker.read_text(encoding="utf-8"))
        was_over = yahoo.end is not None and (then.date() - yahoo.end.date()).days > 1
        if was_over or now - then < _RESUMES_FOR:
            return then
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    marker.write_text(now.isoformat(), encoding="utf-8")
    return now


@contextmanager
def _raising(yfinance: ModuleType) -> Iterator[None]:
    """By default the library logs a failure and returns an empty table."""
    debug, logger = yfinance.config.debug, logging.getLogger("yfinance")
    before = debug.hide_exceptions, logger.disabled
    debug.hide_exceptions, logger.disabled = False, True
    try:
        yield
    finally:
        debug.hide_exceptions, logger.disabled = before


def _history(yfinance: ModuleType, symbol: str, yahoo: Yahoo, as_of: datetime) -> pl.DataFrame:
    """Yahoo is asked up to the present whatever the end, since later splits are in its prices."""
    ticker = yfinance.Ticker(symbol)
    start = yahoo.start.date() if yahoo.start else date(1927, 1, 1)
    # Without auto_adjust both closes come, and the plain one is needed for price thresholds.
    frame = ticker.history(start=start.isoformat(), auto_adjust=False, actions=True)
    if not frame.empty:
        session = ticker.history_metadata.get("currentTradingPeriod", {}).get("regular")
        last = _last_finished(as_of.astimezone(ZoneInfo(str(frame.index.tz))), session)
        days = frame.index.tz_localize(None).to_numpy().astype("datetime64[D]")
        values = {ours: frame[theirs].to_numpy(float) for theirs, ours in _COLUMNS.items()}
        rows = pl.DataFrame({"timestamp": days, "symbol": symbol, **values}, nan_to_null=True)
        rows = _up_to(_with_adjusted(rows), min(last, yahoo.end.date() if yahoo.end else last))
        if rows["close"].count():
            return rows
    raise yfinance.exceptions.YFPricesMissingError(symbol, "")


def _last_finished(now: datetime, session: Mapping[str, datetime] | None) -> date:
    """By the exchange's clock, and the hours of its current or next session."""
    today = now.date()
    if session and session["end"].date() >= today:
        days_ahead = max(session["start"].date() - today, timedelta())
        if now >= session["end"] - days_ahead + _SETTLES_IN:
            return today
    return today - timedelta(days=1)


def _with_adjusted(rows: pl.DataFrame) -> pl.DataFrame:
    """Where Yahoo sends no adjusted close, yfinance passes the plain one off as it."""
    close, adjusted = pl.col("close"), pl.col("adj_close")
    kept = (1 - pl.col("dividends") / close.forward_fill().shift()).fill_null(1)
    is_whole = (close.is_null() | (adjusted.is_finite() & (adjusted > 0))).fill_null(False).all()
    is_copy = (adjusted == close).all() & (kept < 1).any()
    rebuilt = close * kept.shift(-1, fill_value=1).cum_prod(reverse=True)
    return rows.with_columns(pl.when(is_whole & ~is_copy).then(adjusted).otherwise(rebuilt))


def _up_to(rows: pl.DataFrame, last: date) -> pl.DataFrame:
    """In the shares of that day, so that the file holds every split that its prices allow for."""
    is_later = pl.col("timestamp") > last
    ratio = rows.filter(is_later, pl.col("stock_splits") > 0)["stock_splits"].product()
    per_share = pl.col("open", "high", "low", "close", "adj_close", "dividends")
    return rows.filter(~is_later).with_columns(per_share * ratio, pl.col("volume") / ratio)


def _reason(error: Exception, yfinance: ModuleType) -> tuple[str, bool]:
    """Why a symbol failed, and whether to stop asking. "Possibly delisted" is only a guess."""
    if isinstance(error, yfinance.exceptions.YFRateLimitError):
        return "Yahoo limits the rate of requests; wait some minutes", True
    if isinstance(error, yfinance.exceptions.YFTickerMissingError):
        return "Yahoo sent no prices; check the spelling and dates, or take it off the list", False
    return f"{type(error).__name__}: {str(error).partition(chr(10))[0][:120]}", False


def _failed(failures: dict[str, str], saved: int, total: int, path: Path) -> str:
    lines = [
        f"  {listing((s for s, why in failures.items() if why == reason), 20)}: {reason}"
        for reason in dict.fromkeys(failures.values())
    ]
    return "\n".join(
        [
            f"The download is not complete, so {path} was not written:",
            *lines,
            f"{saved:,} of {total:,} symbols are saved. Run this again to go on from there.",
        ]
    )


def _write(rows: pl.DataFrame, path: Path, metadata: dict[str, str]) -> None:
    draft = path.with_name(f".{path.name}.draft")
    rows.write_parquet(draft, metadata=metadata)
    draft.replace(path)
