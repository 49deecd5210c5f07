"""Read and write timestamps."""

from datetime import UTC, datetime


def parse_timestamp(value: object) -> datetime | None:
    """Read an ISO 8601 time (UTC unless it says otherwise) or epoch seconds or milliseconds; None for all else."""
    try:
        if isinstance(value, str) and len(value) > len("20260301") and value.replace(".", "", 1).isdigit():
            value = float(value)
        if isinstance(value, str):
            time = datetime.fromisoformat(value.strip().upper())
            time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        elif isinstance(value, int | float) and not isinstance(value, bool) and value > 0:
            # 1e11 is the year 5138 in seconds, and 1973 in milliseconds.
            time = datetime.fromtimestamp(value if value < 1e11 else value / 1000, UTC)
        else:
            return None
    except (ValueError, OverflowError, OSError):
        return None
    # The first and last years are placeholders for "unknown", and overflow in other zones.
    return time if 1 < time.year < 9999 else None


def time_key(time: datetime | None) -> float:
    """For sorting, with an unknown time before all others."""
    return time.timestamp() if time else float("-inf")


def format_timestamp(time: datetime | None) -> str | None:
    """The stored form: RFC 3339 in UTC, to the second."""
    return time.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z") if time else None
