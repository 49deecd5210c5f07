from datetime import UTC, datetime, timedelta

from llmhist.text.times import age


def test_an_age_is_in_the_largest_unit_that_fits():
    now = datetime(2026, 3, 1, tzinfo=UTC)
    minutes = [-5, 0.9, 1, 119, 1440, 1440 * 13, 1440 * 364, 1440 * 365]
    assert " ".join(age(now - timedelta(minutes=each), now) for each in minutes) == "now now 1m 1h 1d 1w 12mo 1y"
    assert age(None) == ""
