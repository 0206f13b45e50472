"""Checks an evidence pack by "The format" in docs/evidence-packs.md. It shares no code with Truecopy.

Usage: python check-pack.py FOLDER [HEAD...]
Prints the totals that the responses give, or says what is wrong and exits with 1.
A signature is left to the openssl command.
"""

import csv
import gzip
import hashlib
import io
import json
import re
import subprocess
import sys
from datetime import datetime, timedelta, timezone
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation, getcontext
from functools import cache
from pathlib import Path

getcontext().prec = 200
csv.field_size_limit(2**27)
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
PLACE = Decimal("0.000001")
PACK, HEADS = Path(sys.argv[1]), sys.argv[2:]


def require(condition, fault):
    if not condition:
        sys.exit(f"FAILED: {fault}")


def content(path):
    require(path in HASHES, f"{path} is missing")
    return (PACK / path).read_bytes()


def parse(text):
    return json.loads(text, parse_float=Decimal)


def table(path):
    return list(csv.DictReader(io.StringIO(content(path).decode("utf-8-sig"), newline="")))


# Step 1: the files

HASHES = {
    file.relative_to(PACK).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
    for file in PACK.rglob("*")
    if file.is_file()
}


def check_files():
    listed = sorted(HASHES.keys() - {"SHA256SUMS", "SHA256SUMS.sig"})
    text = "".join(f"{HASHES[path]}  {path}\n" for path in listed)
    require(content("SHA256SUMS") == text.encode(), "the files are not those of SHA256SUMS")
    require(("signer.pem" in HASHES) == ("SHA256SUMS.sig" in HASHES), "half of the signature is missing")
    commands = [
        "openssl pkeyutl -verify -pubin -inkey signer.pem -rawin -in SHA256SUMS -sigfile SHA256SUMS.sig",
        "openssl dgst -sha256 -verify signer.pem -signature SHA256SUMS.sig SHA256SUMS",
    ]
    if "signer.pem" in HASHES:
        runs = (subprocess.run(command.split(), cwd=PACK, capture_output=True) for command in commands)
        require(any(run.returncode == 0 for run in runs), "the signature is wrong")


# Step 2: the commit log


def check_log(entity, period):
    """Gives the close, the reads merged before it, the seals, and the heads that vouch for it."""
    view, head = entity["view"], entity["head"]
    paths = [f"raw/{view}/ledger/{number:08}.json" for number in range(1, head["record"] + 1)]
    records = [parse(content(path)) for path in paths]
    require(HASHES[paths[-1]] == head["hash"], "the head is not that of the last record")
    seals, merged, close, heads = {}, set(), None, []
    previous, is_chained = None, False
    for path, record in zip(paths, records):
        is_chained = is_chained or "previous" in record
        require(not is_chained or record.get("previous", "") == previous, f"{path} does not follow the record before it")
        previous = HASHES[path]
        for held, sealed in record.get("holds", {}).items():
            seals.setdefault(held, sealed)
        for start in record.get("confirmations", []):
            seals.setdefault(f"raw/{view}/{record['id']}/confirm-{start}.gz", start)
        if close is None and record["kind"] == "merged":
            merged.add(record["id"])
        if close is None and record["kind"] == "closed" and record["close"]["period"] == period:
            close = record["close"]
        if close and is_chained:
            heads.append(HASHES[path])
    require(close, f"no record closes {period}")
    unchained = [path for path, record in zip(paths, records) if "previous" not in record]
    pattern = re.compile(rf"raw/{view}/[^/]+/(manifest\.json|confirm-\w+\.gz)")
    for path in unchained + [path for path in HASHES if pattern.fullmatch(path)]:
        require(matches(path, seals.get(path)), f"{path} is not what the log sealed")
    return close, merged, heads


def matches(path, start):
    return bool(start) and len(start) >= 32 and HASHES.get(path, "").startswith(start)


# Step 3: the responses


@cache
def responses_in(path):
    folder, name = path.rsplit("/", 1)
    manifest = parse(content(f"{folder}/manifest.json"))
    if not re.fullmatch(r"confirm-\w+\.gz", name):
        stem, part, segment, line = re.fullmatch(r"((\d+)-(\d+))\.(?:gz|(\d+)\.response)", name).groups()
        sealed = manifest["slices"][int(part)]
        if line:
            hashes = f"{folder}/{stem}.hashes"
            require(matches(hashes, sealed["hashLists"][int(segment)]), f"{hashes} is not what was sealed")
            start = content(hashes).decode().split("\n")[int(line) - 1]
        else:
            start = sealed["segments"][int(segment)]
        require(matches(path, start), f"{path} is not what was sealed")
    stream = io.BytesIO(gzip.decompress(content(path)) if name.endswith(".gz") else content(path))
    found = []
    while line := stream.readline():
        header = parse(line)
        found.append((header, stream.read(header["bodyBytes"] + 1)[:-1]))
    return manifest, found


@cache
def document(path, number):
    manifest, found = responses_in(path)
    header, body = found[number - 1]
    text = body.decode(header.get("charset", "utf-8")).removeprefix("\ufeff")
    return {"header": header, "body": parse(text), "manifest": manifest}


# Step 4: the rows


def at(value, pointer):
    for step in pointer.split("/")[1:]:
        step = step.replace("~1", "/").replace("~0", "~")
        if isinstance(value, list):
            value = value[int(step)] if int(step) < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def read_time(value, column, manifest):
    settings = manifest.get("settings", {})
    rest = {**settings.get("source", {}).get("rest", {}), **settings.get("entity", {}).get("rest", {})}
    unit = {"epoch-seconds": 10**6, "epoch-ms": 10**3}.get(rest.get("times"))
    if unit and re.fullmatch(r"-?[\d.]+", str(value)):
        return EPOCH + timedelta(microseconds=int(Decimal(value) * unit))
    if match := re.fullmatch(r"/Date\((-?\d+)(?:([+-])(\d+))?\)/", str(value)):
        time = EPOCH + timedelta(milliseconds=int(match[1]))
        sign, offset = -1 if match[2] == "-" else 1, int(match[3] or 0)
        if "sourceType" in column or manifest["format"] == 1:
            return time.replace(tzinfo=timezone(timedelta(minutes=sign * offset)))
        return time.astimezone(timezone(sign * timedelta(hours=offset // 100, minutes=offset % 100)))
    time = datetime.fromisoformat(str(value).upper())
    return time if time.tzinfo else time.replace(tzinfo=timezone.utc)


def read_present(value, column, manifest):
    kind = column["type"]
    if kind in ("string", "json"):
        text = value if isinstance(value, str) else str(value) if isinstance(value, Decimal) else json.dumps(value)
        return text.lower() if column.get("sourceType") == "Edm.Guid" else text
    if kind == "boolean":
        return {"true": True, "1": True, "false": False, "0": False}[str(value).lower()]
    if kind in ("date", "timestamp"):
        blanks = manifest.get("settings", {}).get("entity", {}).get("blankDates", [])
        if value in blanks:
            return None
        time = read_time(value, column, manifest)
        if time.date().isoformat() in blanks:
            return None
        return datetime(time.year, time.month, time.day, tzinfo=timezone.utc) if kind == "date" else time
    if kind == "double":
        number = Decimal(repr(float(str(value))))
        return number if number.is_finite() else str(number)
    return Decimal(str(value))


def read(value, column, manifest):
    if value is None or (value == "" and column["type"] != "string"):
        return None
    is_listed = value in manifest.get("settings", {}).get("entity", {}).get("nulls", [])
    if is_listed and column["type"] == "string" and not isinstance(value, str):
        return None
    try:
        return read_present(value, column, manifest)
    except (ValueError, KeyError, InvalidOperation):
        if is_listed:
            return None
        raise


def as_cell(value):
    return (value.replace("'", "") or None) if isinstance(value, str) else value


def check_rows(entity, close, merged):
    view, columns = entity["view"], {column["name"]: column for column in entity["columns"]}
    names = [*entity["key"], entity["date"], *entity["groupBy"], *entity["amounts"]]
    rows = {}
    for text in content(f"reports/{view}/trace.jsonl").splitlines():
        line = parse(text)
        require(line["file"].split("/")[:3] in [["raw", view, read_id] for read_id in merged], "a response is of no merge before the close")
        whole = document(line["file"], line["response"])
        row = rows.setdefault(line["row"], dict.fromkeys(names))
        for name, pointer in line["values"].items():
            row[name] = read(at(whole, pointer), columns[name], whole["manifest"])
    reported = table(f"reports/{view}/reported.csv")
    require(sorted(rows) == list(range(1, len(reported) + 1)), "the trace is not of the reported rows")
    require(len(rows) == entity["rows"] == close["rows"], "the number of rows is not that of the close")
    require(len({tuple(row[name] for name in entity["key"]) for row in rows.values()}) == len(rows), "a key comes twice")
    for number, row in rows.items():
        for name in names:
            cell = read(reported[number - 1][name], columns[name], {})
            require(as_cell(cell) == as_cell(row[name]), f"{name} of row {number} is not that of its response")
        milliseconds = (row[entity["date"]] - EPOCH) // timedelta(milliseconds=1)
        require(close["startsMs"] <= milliseconds < close["endsMs"], f"row {number} is of another period")
    return list(rows.values())


# Step 5: the totals


def addend(value, column):
    """Gives what the value adds, and how far an engine may have rounded it otherwise."""
    if not isinstance(value, Decimal):
        return 0, 0
    if column["type"] != "double":
        return value, 0
    if abs(value) >= Decimal("1e32"):
        return 0, 0
    rounded = value.quantize(PLACE, ROUND_HALF_UP)
    return rounded, 0 if rounded == value and abs(value) < 10**9 else PLACE + abs(value) / 2**51


def require_totals(rows, columns, claims, place, spell=lambda value: value, is_of_engine=False):
    """Each claim is a group's values, its rows and its totals, with columns by name."""
    group_names = list(claims[0][0]) if claims else []
    groups = {}
    for row in rows:
        groups.setdefault(tuple(spell(row[name]) for name in group_names), []).append(row)
    for group, count, totals in claims:
        members = groups.pop(tuple(spell(read(group[name], columns[name], {})) for name in group_names), [])
        require(len(members) == count, f"a group has other rows than {place} says")
        for name, total in totals.items():
            parts = [addend(row[name], columns[name]) for row in members]
            slack = sum(part[1] for part in parts) if is_of_engine else 0
            require(abs(sum(part[0] for part in parts) - Decimal(total or 0)) <= slack, f"{name} has another total than {place} says")
    require(not groups, f"{place} lacks a group")


def check_totals(entity, close, rows):
    columns = {column["name"]: column for column in entity["columns"]}
    group_by, amounts = entity["groupBy"], entity["amounts"]
    by_property = {name: column["name"] for column in entity["columns"] for name in column.get("names", [])}
    by_property |= {column["source"]: column["name"] for column in entity["columns"]}
    named = lambda values: {by_property[source]: value for source, value in values.items()}
    require(by_property[close["date"]] == entity["date"], "the close went by another date")

    in_index = [(dict(zip(group_by, each["group"])), each["rows"], dict(zip(amounts, each["amounts"]))) for each in entity["totals"]]
    require_totals(rows, columns, in_index, "the index")
    lines = table(f"reports/{entity['view']}/totals.csv")
    in_file = [({name: line[name] for name in group_by}, int(line["_rows"]), {name: line[name] for name in amounts}) for line in lines]
    require_totals(rows, columns, in_file, "totals.csv", as_cell)
    sealed = close["groups"] if "groups" in close else [{"group": {}, "rows": close["rows"], "totals": close["totals"]}]
    in_close = [(named(each["group"]), each["rows"], named(each["totals"])) for each in sealed]
    require_totals(rows, columns, in_close, "the close", is_of_engine=True)
    for group, _, totals in in_index:
        for total in totals.values():
            print(*group.values(), total)


check_files()
index = parse(content("pack.json"))
require(index["format"] == 1, "the pack has another format")
vouching = []
for entity in index["entities"]:
    close, merged, heads = check_log(entity, index["period"])
    vouching += heads
    check_totals(entity, close, check_rows(entity, close, merged))
require(set(HEADS) <= set(vouching), "a head that was kept does not vouch for a close in the pack")
