import numpy as np
import pytest

from netedge.core.errors import ConfigError
from netedge.data.panel import Panel
from netedge.folds.combinatorial import combinatorial_paths, inner_combinatorial_folds
from netedge.folds.fold import Fold
from netedge.folds.frequency import periods_per_year
from netedge.folds.settings import Evaluation
from netedge.folds.walk_forward import folds_past_holdout, inner_folds, walk_forward
from tests.support import weekdays


def panel_of(times) -> Panel:
    times = np.asarray(times).astype("datetime64[us]")
    intraday = bool((times != times.astype("datetime64[D]")).any())
    return Panel(times, intraday, ("A",), {"close": np.ones((len(times), 1))}, np.full(1, np.nan))


def weekdays_of(first: str, stop: str) -> Panel:
    days = np.arange(first, stop, dtype="datetime64[D]")
    return panel_of(days[np.is_busday(days)])


def dates(panel: Panel, bars: range) -> tuple[str, str]:
    return panel.when(bars[0]), panel.when(bars[-1])


def test_the_purge_shortens_training_and_not_the_test():
    (fold,) = walk_forward(panel_of(weekdays(15)), Evaluation(train_size=10, val_size=5), purge=2)
    assert fold == Fold((range(8),), range(10, 15), range(10))


@pytest.mark.parametrize(("embargo", "last"), [(3, "2020-12-21"), ("1W", "2020-12-17")])
def test_the_embargo_drops_more(embargo, last):
    panel = weekdays_of("2020-01-01", "2022-01-01")
    (fold,) = walk_forward(panel, Evaluation(n_splits=1, embargo=embargo), purge=5)
    assert dates(panel, fold.train[0]) == ("2020-01-01", last)
    assert dates(panel, fold.test) == ("2021-01-01", "2021-12-31")


def test_windows_are_counted_back_from_the_holdout_and_training_is_cut_by_the_start():
    panel = weekdays_of("2015-06-01", "2020-01-01")
    evaluation = Evaluation(n_splits=3, train_size="3Y", holdout_start="2020-01-01")
    folds = walk_forward(panel, evaluation, purge=0)
    assert [dates(panel, fold.test) for fold in folds] == [
        ("2017-01-02", "2017-12-29"),
        ("2018-01-01", "2018-12-31"),
        ("2019-01-01", "2019-12-31"),
    ]
    starts = [dates(panel, fold.train[0])[0] for fold in folds]
    assert starts == ["2015-06-01", "2015-06-01", "2016-01-01"]


def test_by_default_there_are_as_many_folds_as_have_full_training():
    panel = weekdays_of("2015-01-02", "2021-01-01")
    assert len(walk_forward(panel, Evaluation(train_size="2Y"), purge=0)) == 4


def test_without_a_train_size_training_expands():
    folds = walk_forward(panel_of(weekdays(40)), Evaluation(n_splits=3, val_size=10), purge=1)
    assert [fold.train for fold in folds] == [(range(9),), (range(19),), (range(29),)]


def test_anchored_at_the_start_only_whole_windows_are_used():
    evaluation = Evaluation(anchor="start", train_size=10, val_size=10)
    folds = walk_forward(panel_of(weekdays(37)), evaluation, purge=0)
    assert [fold.test for fold in folds] == [range(10, 20), range(20, 30)]


def test_without_folds_all_is_one_window():
    assert walk_forward(panel_of(weekdays(9)), Evaluation(), 3) == (Fold((), range(9), range(0)),)


def test_too_little_history_is_refused():
    with pytest.raises(ConfigError, match=r"too little history for 5 folds.*hold 2"):
        walk_forward(panel_of(weekdays(30)), Evaluation(n_splits=5, val_size=10), purge=0)


def test_inner_folds_are_purged_and_stay_in_the_training_window():
    panel, evaluation = panel_of(weekdays(50)), Evaluation(train_size=40, val_size=10)
    (outer,) = walk_forward(panel, evaluation, purge=2)
    inner = inner_folds(panel, evaluation, 2, outer, 3)
    expected = [((range(start - 2),), range(start, start + 10)) for start in (10, 20, 30)]
    assert [(fold.train, fold.test) for fold in inner] == expected


def test_the_schedule_carries_on_past_the_holdout():
    panel = weekdays_of("2017-01-01", "2021-03-01")
    folds = folds_past_holdout(panel, Evaluation(train_size="2Y", holdout_start="2020-01-01"), 1)
    assert [(dates(panel, fold.train[0]), dates(panel, fold.test)) for fold in folds] == [
        (("2018-01-01", "2019-12-30"), ("2020-01-01", "2020-12-31")),
        (("2019-01-01", "2020-12-30"), ("2021-01-01", "2021-02-26")),
    ]


def _sessions(per_day: int) -> np.ndarray:
    hours = np.arange(14, 14 + per_day).astype("timedelta64[h]")
    return (weekdays(60)[:, None] + hours).ravel()


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (weekdays(300), 252),
        (np.arange("2020-01-01", "2021-01-01", dtype="datetime64[D]"), 365),
        (weekdays(500)[::2], 126),
        (weekdays(500)[::5], 52),
        (weekdays(500)[::20], 13),
        (np.array(["2023-01-31", "2023-02-28", "2023-03-31"], "datetime64[D]"), 12),
        (np.arange("2000-01", "2005-01", dtype="datetime64[M]"), 12),
        (np.arange("2000-01", "2010-01", 3, dtype="datetime64[M]"), 4),
        (np.arange("2020-01-01", "2020-03-01", dtype="datetime64[h]"), 8760),
        (_sessions(7), 252 * 7),
    ],
)
def test_periods_per_year(times, expected):
    assert periods_per_year(panel_of(times)) == expected


def paths_of(windows: int, tested: int, purge: int, embargo: int):
    panel = panel_of(weekdays(20 * (windows + 1)))
    evaluation = Evaluation(
        scheme="cpcv", n_splits=windows, val_size=20, test_windows=tested, embargo=embargo
    )
    return combinatorial_paths(panel, evaluation, purge, walk_forward(panel, evaluation, purge))


def test_combinatorial_folds_by_hand():
    first, second = paths_of(3, 2, purge=2, embargo=3)
    assert [fold.test for fold in first] == [range(20, 40), range(40, 60), range(60, 80)]
    assert first[0].train == first[1].train == (range(18), range(65, 80))
    assert second[0].train == first[2].train == (range(18), range(45, 58))
    assert second[1].train == second[2].train == (range(38),)


@pytest.mark.parametrize(("windows", "tested", "count"), [(6, 2, 5), (6, 3, 10), (8, 2, 7)])
def test_no_training_label_overlaps_a_test_label(windows, tested, count):
    paths = paths_of(windows, tested, purge=4, embargo=2)
    assert len(set(paths)) == count
    for fold in (fold for path in paths for fold in path):
        trained = {bar for bars in fold.train for bar in bars}
        assert trained.isdisjoint(range(fold.test.start - 4, fold.test.stop + 4 + 2))
        assert sum(trained.isdisjoint(other.test) for other in paths[0]) == tested


def test_inner_combinatorial_folds_keep_to_the_training_bars():
    outer = Fold((range(30), range(50, 80)), range(35, 45), range(0))
    assert [(fold.train, fold.test) for fold in inner_combinatorial_folds(outer, 2, 2)] == [
        ((range(18),), range(20, 30)),
        ((range(30),), range(50, 60)),
        ((range(30), range(50, 58)), range(60, 80)),
    ]


@pytest.mark.parametrize(
    ("windows", "tested", "said"), [(2, 2, "more validation windows"), (30, 4, "past the limit")]
)
def test_combinatorial_sizes_are_checked(windows, tested, said):
    with pytest.raises(ConfigError, match=said):
        paths_of(windows, tested, 0, 0)


def test_cpcv_has_an_embargo_by_default():
    assert Evaluation(scheme="cpcv", n_splits=4).embargo.count == 10
