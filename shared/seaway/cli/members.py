"""Shows the cluster's members."""

import dataclasses
import json
import sys

from rich.text import Text

from seaway.cli.connecting import running_cluster
from seaway.cli.display import grid, new_console
from seaway.cli.printing import plain
from seaway.members import SERVICES
from seaway.settings import Settings

_MOST_NAMED = 10


def show_members(settings: Settings, as_json: bool) -> None:
    members = running_cluster(settings).members()
    if as_json:
        print(json.dumps([dataclasses.asdict(member) for member in members], indent=2))
        return
    rows = grid("service", "instance", "host", "owns", numbers_from=4)
    for member in members:
        more = f" and {len(member.owns) - _MOST_NAMED:,} more" if len(member.owns) > _MOST_NAMED else ""
        owns = ", ".join(member.owns[:_MOST_NAMED]) + more or "nothing"
        rows.add_row(member.service, *(Text(plain(text)) for text in (member.instance, member.host, owns)))
    new_console().print(rows)
    for service in SERVICES:
        if not any(member.service == service for member in members):
            stale = " Workers and captures are listed as it last knew them." if service == "coordinator" else ""
            print(f"No {service} is running: start `seaway service {service}`.{stale}", file=sys.stderr)
