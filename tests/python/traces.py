"""Reads the traces that Session.profile() writes."""

import json
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path


def read_trace(path):
    """The complete events by name, each list in order. No two on a thread may overlap."""
    events = json.loads(Path(path).read_bytes())["traceEvents"]
    processes = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    by_name, by_thread = defaultdict(list), defaultdict(list)
    for event in sorted((e for e in events if e["ph"] == "X"), key=lambda e: e["ts"]):
        event["process"] = processes[event["pid"]].split()[0]
        by_name[event["name"]].append(event)
        by_thread[event["tid"]].append(event)
    for thread in by_thread.values():
        assert_in_order(thread)
    return by_name


def assert_in_order(events):
    for earlier, later in pairwise(events):
        assert round(earlier["ts"] + earlier["dur"], 3) <= later["ts"], (earlier, later)


def here():
    """The caller's line, as a trace names it."""
    frame = sys._getframe(1)
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def sources(events):
    return [event["args"]["source"] for event in events]
