"""A CronJob's schedule, as its controller reads it."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

_MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_ZONE_PREFIX = re.compile(r"(?:CRON_)?TZ=(\S+)\s+")
_EVERY = re.compile(r"@every (?=\d)(?:(\d{1,6})h)?(?:(\d{1,6})m)?(?:(\d{1,6})s)?")
_OFFSETS = [timezone(timedelta(minutes=minutes)) for minutes in range(-12 * 60, 14 * 60 + 1, 15)]
_SECOND = timedelta(seconds=1)


def next_run(schedule: str, zone: str, after: datetime) -> datetime | None:
    """The first scheduled time after `after`, in UTC if no zone is named. None if it cannot be worked out."""
    if prefix := _ZONE_PREFIX.match(schedule):
        schedule, zone = schedule[prefix.end() :], prefix[1]
    try:
        return _next_in(schedule, ZoneInfo(zone or "UTC"), after)
    except (ZoneInfoNotFoundError, ValueError):
        return None


def latest_next_run(schedule: str, zone: str, after: datetime, last_run: datetime | None) -> datetime | None:
    """As `next_run`, but sure to have come in whatever zone the controller uses.

    With no zone named that is the controller's own, which no object records. An earlier run narrows it down.
    """
    in_utc = next_run(schedule, zone, after)
    if in_utc is None or zone or _ZONE_PREFIX.match(schedule):
        return in_utc
    fitting = [each for each in _OFFSETS if last_run and _next_in(schedule, each, last_run - _SECOND) == last_run]
    last = max(filter(None, (_next_in(schedule, each, after) for each in fitting or _OFFSETS)), default=in_utc)
    summer_time = timedelta(hours=1 if fitting and UTC not in fitting else 0)
    return last + summer_time


def _next_in(schedule: str, zone: tzinfo, after: datetime) -> datetime | None:
    if every := _EVERY.fullmatch(schedule):
        hours, minutes, seconds = (int(each or 0) for each in every.groups())
        return after + timedelta(hours=hours, minutes=minutes, seconds=seconds)
    expression = _MACROS.get(schedule, schedule).replace("?", "*")
    try:
        for wall_clock in CronSim(expression, after.astimezone(zone).replace(tzinfo=None)):
            # When clocks change, a time that comes twice counts the second time, and one that never comes is left out.
            moment = wall_clock.replace(tzinfo=zone, fold=1).astimezone(UTC)
            if moment.astimezone(zone).replace(tzinfo=None) == wall_clock:
                return moment
    except CronSimError:
        return None
    return None
