"""`bt init NAME`: a well-known strategy as a short config, to run as it is or to start from.

A recipe is one of the example configs. Its first comment says what it is, and the line under its
simulated prices is a comment that would download real ones.
"""

import os
import re
from pathlib import Path

from netedge.core.errors import InputError, suggest
from netedge.core.settings import SAMPLE_PREFIX
from netedge.data.settings import PriceSource
from netedge.workflows.init import Started, as_yaml, examples_folder, write_new

RECIPES = (
    "sixty_forty",
    "permanent",
    "faber",
    "dual_momentum",
    "vaa",
    "risk_parity",
    "rsi2",
    "breakout",
    "pair",
    "crypto_momentum",
    "book",
    "python_rule",
    "neutral",
    "enhanced_index",
    "events",
)
_PRICES = re.compile(r"^  prices: .*\n  # prices: (?P<download>.*)$", re.MULTILINE)
_SIMULATED = re.compile(rf"^( +)(\w+: {SAMPLE_PREFIX})", re.MULTILINE)


def descriptions() -> dict[str, str]:
    return {name: _text(name).splitlines()[1].removeprefix("# ") for name in RECIPES}


def write_recipe(
    name: str, out: Path | None, prices: PriceSource | None = None, *, yahoo: bool = False
) -> Started:
    """On simulated prices, unless it is given others or is to download them."""
    if name not in RECIPES:
        hint = suggest(name, RECIPES)
        raise InputError(f"There is no recipe called '{name}'.{hint} See bt init --list.")
    out, text = out or Path("configs", f"{name}.yaml"), _text(name)
    if prices or yahoo:
        text = _on_real_prices(text, prices, out.parent)
    if out.exists() and out.read_bytes() != text.encode():
        raise InputError(f"{out} exists, and is left alone. Choose another file with --out.")
    texts = {out: text}
    if (code := examples_folder() / f"{name}.py").exists():
        texts[out.with_name(code.name)] = code.read_text(encoding="utf-8")
    return write_new(out, texts, "events" if name == "events" else "run")


def _text(name: str) -> str:
    return (examples_folder() / f"{name}.yaml").read_text(encoding="utf-8")


def _on_real_prices(text: str, prices: PriceSource | None, folder: Path) -> str:
    """Other simulated tables become comments, since they would spoil real results."""
    found = _PRICES.search(text)
    assert found
    downloads = Path(os.path.relpath("data", folder)).as_posix()
    source = as_yaml(prices, folder) if prices else found["download"].replace("../data", downloads)
    before, after = (_SIMULATED.sub(r"\1# \2", part) for part in text.split(found[0]))
    return f"{before}  prices: {source}{after}"
