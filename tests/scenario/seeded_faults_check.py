"""Judges a run of seeded_faults.py: the database against the records, and those against the truth.

Usage: seeded_faults_check.py BOX

Every bound follows from the faults and the simulator's truth. A complaint names the time at which
the ledger departed, and the faults of that time.
"""
import bisect
import collections
import json
import sys
from decimal import Decimal
from pathlib import Path

BOX = Path(sys.argv[1])
COMPONENTS = ["cpu", "mem", "gpu", "other"]

# A reading shows the energy of up to this long before: one update, and NVML's lag.
READING_AGE_S = 0.17
# The usual time between samples, and what a crash can undo: the time since the last commit.
SAMPLE_S = 1
CHECKPOINT_S = 3
# A collector looks this often for a meter that was absent at its start.
SEARCH_S = 15
# Cray's counters are in whole joules.
ROUNDING_J = 2

# The devices under each meter. Those in WITH_POWER also have a power reading.
DEVICES = {"package-0": "cpu0", "package-1": "cpu1", "dram-0": "mem0", "dram-1": "mem1",
           "node": "", "cpu": "cpu0", "memory": "mem0", "accel0": "gpu0",
           **{f"nvml{i}": f"gpu{i}" for i in range(4)}}
WITH_POWER = ("nvml", "node", "cpu", "memory", "accel")

# in_gap_j may be missing only where coverage says so, and guessed_j extra only as an estimate.
Excuse = collections.namedtuple("Excuse", "meter start end lower_j higher_j in_gap_j guessed_j",
                                defaults=[0] * 4)
Mark = collections.namedtuple("Mark", "time metered_j estimated_j uncovered_us is_covered")

complaints = []


def expect(condition, complaint):
    if not condition:
        complaints.append(complaint)


def load(name):
    return json.loads((BOX / f"work/{name}.json").read_text(), parse_float=Decimal if name != "history" else float)


def microjoules(joules):
    return int((joules or 0) * 1000000)


class Truth:
    """The simulator's log of one node. The device "" is the whole node."""

    def __init__(self, node):
        self.times = []
        self.peaks = {}
        self.joules = collections.defaultdict(list)
        for line in (BOX / f"log/truth-{node}").read_text().splitlines():
            time, total, _, *devices = line.split()
            if self.times and float(time) <= self.times[-1]:
                continue
            self.times.append(float(time))
            for name, joules in [("", total)] + [device.split("=") for device in devices]:
                self.joules[name].append(float(joules))

    def at(self, time, device):
        i = min(max(bisect.bisect(self.times, time), 1), len(self.times) - 1)
        joules = self.joules[device]
        return joules[i - 1] + self.watts(i, device) * (time - self.times[i - 1])

    def watts(self, i, device):
        joules = self.joules[device]
        return (joules[i] - joules[i - 1]) / (self.times[i] - self.times[i - 1])

    def drawn(self, start, end, device=""):
        return self.at(end, device) - self.at(start, device)

    def swing(self, start, end, device=""):
        """The highest power less the lowest, added over the devices."""
        if not device:
            return sum(self.swing(start, end, name) for name in self.joules if name)
        lines = range(max(bisect.bisect(self.times, start), 1),
                      min(bisect.bisect(self.times, end) + 1, len(self.times)))
        watts = [self.watts(i, device) for i in lines if self.times[i] - self.times[i - 1] > 1e-3]
        return max(watts, default=0) - min(watts, default=0)

    def headroom(self, start, end, device):
        """How much more it would have drawn at the highest power that it ever had."""
        if device not in self.peaks:
            self.peaks[device] = max(self.watts(i, device) for i in range(1, len(self.times))
                                     if self.times[i] - self.times[i - 1] > 1e-3)
        return self.peaks[device] * (end - start) - self.drawn(start, end, device)

    def blur(self, time):
        """How far the meters can be from the truth at a time when they are read."""
        return self.drawn(time - READING_AGE_S, time) + ROUNDING_J


def joined(spans):
    result = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1][1] = max(result[-1][1], end)
        else:
            result.append([start, end])
    return result


def span_around(spans, time):
    return next(((start, end) for start, end in spans if start <= time <= end), None)


def read_records(node):
    """Each record that the node ever sent, once, in the order in which they were first sent."""
    records = {}
    last = collections.Counter()
    for line in (BOX / f"nodes/{node}/sent").read_text().splitlines():
        try:
            message = json.loads(line)
        except ValueError:
            continue  # it was killed while this line was written, and sent nothing
        for record in message["records"]:
            key = record["stream"], record["seq"]
            record.pop("after", None)  # it is added at each sending
            if key not in records:
                expect(key[1] == last[key[0]] + 1, f"{node}: record {key} follows number {last[key[0]]}")
                last[key[0]] = key[1]
            expect(records.setdefault(key, record) == record, f"{node}: there are two records {key}")
    return list(records.values())


class Node:
    def __init__(self, name, history):
        self.name = name
        self.truth = Truth(name)
        self.records = read_records(name)
        self.started = history["started"][name]
        self.faults = [fault for fault in history["faults"] if fault["node"] == name]
        self.meter_faults = [fault for fault in self.faults if "meter" in fault]
        self.unread = self.find_unread(history["absences"])
        self.marks = ledger_marks(self)
        self.calm = list(calm_marks(self.marks, history["calms"]))
        self.excuses = set(self.find_excuses())

    def spans_of(self, kind):
        return [(fault["from"], fault["to"]) for fault in self.faults if fault["kind"] == kind]

    def find_unread(self, absences):
        """The times of which the collector may have kept no readings."""
        unsaved = joined((start - CHECKPOINT_S, end + CHECKPOINT_S) for start, end in
                         self.spans_of("full_disk") + self.spans_of("failed_commit"))
        spans = self.spans_of("collector_frozen")
        for node, start, end in absences:
            if node == self.name:
                spans.append((min(start - CHECKPOINT_S, (span_around(unsaved, start) or [start])[0]), end))
        return joined((start - SAMPLE_S, end + SAMPLE_S) for start, end in spans)

    def blind(self, meter=None):
        """The times between which a meter, or any, may have had no good reading."""
        spans = [tuple(span) for span in self.unread]
        for fault in self.meter_faults:
            if meter in (None, fault["meter"]):
                met_start = any(start <= fault["to"] and fault["from"] <= end for start, end in self.unread)
                wait = SEARCH_S if met_start and fault["kind"] not in ("meter_freeze", "meter_reset") else 0
                spans.append((fault["from"] - SAMPLE_S, fault["to"] + wait + 2 * SAMPLE_S))
        return joined(spans)

    def find_excuses(self):
        """The ways in which a meter's fault can change the total, as docs/attribution.md has them."""
        reset_at = collections.defaultdict(lambda: self.started)
        blind = {meter: self.blind(meter) for meter in {fault["meter"] for fault in self.meter_faults}}
        for fault in self.meter_faults:
            meter, device = fault["meter"], DEVICES[fault["meter"]]
            start, end = span_around(blind[meter], fault["from"])
            start = max([start] + [mark.time for mark in self.calm if mark.time < fault["from"]])
            end = min([end] + [mark.time for mark in self.calm if mark.time > fault["to"]])
            drawn_j = self.truth.drawn(start, end, device)
            # An estimate that stood in for a host's meter stays, even if the counter then shows less.
            if not device.startswith("gpu"):
                yield Excuse(meter, start, end, guessed_j=self.truth.headroom(start, end, device))
            # A power reading stands in for a counter that has stopped. It misses changes of load if it
            # is frozen too, and the counter no longer bridges a time in which nothing was read.
            if fault["kind"] in ("meter_freeze", "meter_reset") and meter.startswith(WITH_POWER):
                misread_j = self.truth.swing(start, end, device) * (end - start) + ROUNDING_J
                yield Excuse(meter, start, end, misread_j, misread_j, in_gap_j=drawn_j)
            # A reset loses what was drawn since the reading before. It does not show if the counter
            # has passed its old value by the next reading.
            if fault["kind"] == "meter_reset":
                old_j = max(self.truth.drawn(reset_at[meter], start, device), 0)
                yield Excuse(meter, start, end, drawn_j * (old_j < drawn_j), in_gap_j=drawn_j)
                reset_at[meter] = fault["from"]

    def allowance(self, start, end, has_gap, estimated_j):
        """The joules by which those faults can lower and raise the total between two times."""
        excuses = [excuse for excuse in self.excuses if excuse.start < end and start < excuse.end]
        return (sum(excuse.lower_j + has_gap * excuse.in_gap_j for excuse in excuses),
                sum(excuse.higher_j for excuse in excuses)
                + min(sum(excuse.guessed_j for excuse in excuses), estimated_j))

    def story(self, start, end):
        kinds = ("meter", "crash", "worker", "collector", "full")
        return "".join(f"\n    {fault['from'] - self.started:.1f} to {fault['to'] - self.started:.1f} s:"
                       f" {fault['kind']} {fault.get('meter', '')}" for fault in self.faults
                       if fault["kind"].startswith(kinds) and fault["to"] >= start and fault["from"] <= end)


def is_advance(record):
    """An event cuts only its own job, ahead of the record that has the node's time."""
    return not record["ledger"]["span_us"] and any(not item.get("late") for item in record.get("jobs", []))


def ledger_marks(node):
    """The ledger's totals after each cut. What a counter has bridged follows in records of no span."""
    marks = [Mark(node.started, 0, 0, 0, False)]
    total = collections.Counter()
    advanced = collections.Counter()
    for record in (record for record in node.records if "ledger" in record):
        gain = record["ledger"]
        (advanced if is_advance(record) else total).update(gain)
        if gain["span_us"]:
            total.update(advanced)
            advanced.clear()
        is_covered = gain["covered_us"] == gain["span_us"] if gain["span_us"] else marks.pop().is_covered
        marks.append(Mark(node.started + total["span_us"] / 1e6, total["metered_uj"] / 1e6,
                          total["estimated_uj"] / 1e6, total["span_us"] - total["covered_us"], is_covered))
    return marks


def calm_marks(marks, calms):
    """The last mark of each calm at which all meters were at work again."""
    times = [mark.time for mark in marks]
    for start, end in calms:
        within = marks[bisect.bisect(times, start + 2 * SAMPLE_S):bisect.bisect(times, end - SAMPLE_S)]
        yield from [mark for mark in within if mark.is_covered][-1:]


def judge_ledger(node, first, last):
    """Returns its error in joules, and whether no loss was allowed and no excess was excused."""
    true_j = node.truth.drawn(first.time, last.time)
    error = last.metered_j - first.metered_j - true_j
    blur = max(node.truth.blur(first.time), node.truth.blur(last.time))
    lower, higher = node.allowance(first.time, last.time, last.uncovered_us > first.uncovered_us,
                                   last.estimated_j - first.estimated_j)
    expect(-lower - blur <= error <= higher + blur,
           f"{node.name} from {first.time - node.started:.1f} to {last.time - node.started:.1f} s: the ledger is"
           f" {error:+.1f} J from a true {true_j:.0f} J, where {-lower - blur:.1f} to {higher + blur:.1f} J"
           f" is allowed{node.story(first.time, last.time) if last.time - first.time < 300 else ''}")
    return error, lower == 0 and (higher == 0 or error <= blur)


def check_ledger(node):
    marks = node.marks
    stopped = float((BOX / "work/stopped").read_text())
    expect(abs(marks[-1].time - stopped) < 0.5, f"{node.name} has booked {marks[-1].time - stopped:+.3f} s too many")
    calm = node.calm + [mark for mark in marks[-1:] if mark not in node.calm]
    expect(len(calm) >= 2, f"{node.name} has no records from the calms")
    errors = []
    run_start = calm[0]
    for first, last in zip(calm, calm[1:]):
        known = len(complaints)
        error, is_exact = judge_ledger(node, first, last)
        if is_exact:
            errors.append(error)
        # Small errors must not add up over the rounds.
        if not is_exact or len(complaints) > known:
            run_start = last
        elif run_start != first:
            judge_ledger(node, run_start, last)
    true_j = node.truth.drawn(calm[0].time, calm[-1].time)
    print(f"# {node.name}: {calm[-1].metered_j - calm[0].metered_j - true_j:+.0f} J from a true {true_j:.0f} J;"
          f" within {max(map(abs, errors), default=0):.1f} J in the {len(errors)} of {len(calm) - 1} spans"
          " that no fault excuses (simulated)")


def check_database(nodes):
    """It has each record once, to the microjoule."""
    sent = collections.Counter()
    stored = collections.Counter()
    for node in nodes:
        job_of = {item["part"]: item["job_id"] for record in node.records
                  for item in record.get("jobs", []) if "job_id" in item}
        for record in node.records:
            for key in ("metered_uj", "idle_uj", "estimated_uj", "span_us"):
                sent[node.name, record["quarter_s"] // 3600 * 3600, key] += record.get("ledger", {}).get(key, 0)
            for item in record.get("jobs", []):
                for name in COMPONENTS:
                    sent[node.name, f"job {job_of[item['part']]}", name] += item.get("used", {}).get(f"{name}_uj", 0)
    for row in load("ledger"):
        for key, column in (("metered_uj", "metered_j"), ("idle_uj", "idle_j"),
                            ("estimated_uj", "estimated_j"), ("span_us", "watched_s")):
            stored[row["node"], int(row["hour"]), key] += microjoules(row[column])
    for row in load("parts"):
        for name in COMPONENTS:
            stored[row["node"], f"job {row['job_id']}", name] += microjoules(row[f"{name}_j"])
    for key in sent.keys() | stored.keys():
        expect(sent[key] == stored[key], f"{key}: the records have {sent[key]}, and the database {stored[key]}")
    print(f"# the database was compared with {sum(len(node.records) for node in nodes)} records")


def edge_bound(node, blind, time):
    """Between two readings, energy is spread evenly over the time."""
    start, end = span_around(blind, time) or (time - SAMPLE_S, time + SAMPLE_S)
    return node.truth.swing(start, end) * (time - start) * (end - time) / (end - start) + node.truth.blur(time)


def check_jobs(nodes, jobs):
    parts = {(row["job_id"], row["node"]): row for row in load("parts")}
    errors = []
    labelled = 0
    for node in nodes:
        blind = node.blind()
        for job in (job for job in jobs if node.name in job["nodes"]):
            start, end = map(float, (BOX / f"work/times-{job['id']}").read_text().split())
            part = parts[job["id"], node.name]
            true_j = node.truth.drawn(start, end)
            error = float(part["energy_j"] or 0) - true_j
            lower, higher = node.allowance(start, end, False, true_j / 100)
            # The hooks run a moment before and after the script, and may have to start a collector.
            longer_s = float(part["elapsed_s"]) - (end - start)
            bound = edge_bound(node, blind, start) + edge_bound(node, blind, end)
            bound += node.truth.drawn(start - max(longer_s, 0), start)
            about = (f"job {job['id']} on {node.name} from {start - node.started:.1f} to {end - node.started:.1f} s"
                     f" is {error:+.1f} J from a true {true_j:.0f} J, {part['source']},"
                     f" {part['coverage_pct']}% covered")
            story = node.story(start - 20, end + 20)
            expect(-0.01 < longer_s < 3, f"{about}, and {longer_s:.3f} s too long{story}")
            if part["source"] == "estimated" or part["coverage_pct"] < 100:
                labelled += 1
                expect(any(first < end and start < last for first, last in blind), f"{about}, with no fault")
                continue
            # Up to a hundredth of a measured figure may be an estimate.
            bound += true_j / 100 * any(first < end and start < last for first, last in blind)
            expect(error <= higher + bound and (not job["exclusive"] or error >= -lower - bound),
                   f"{about}, where {-lower - bound:.1f} to {higher + bound:.1f} J is allowed{story}")
            if job["exclusive"]:
                errors.append(abs(error) / true_j)
    errors.sort()
    print(f"# {len(errors)} measured parts of whole-node jobs: {100 * errors[len(errors) // 2]:.2f}% from the truth"
          f" at the median, and {100 * errors[-1]:.1f}% at most; {labelled} parts are labelled as estimated"
          " or not fully covered (simulated)" if errors else "# no job was measured")


def main():
    history = load("history")
    nodes = [Node(name, history) for name in history["started"]]
    check_database(nodes)
    for node in nodes:
        check_ledger(node)
    check_jobs(nodes, history["jobs"])
    if complaints:
        sys.exit("\n".join([f"{len(complaints)} checks failed"] + complaints[:200]))


if __name__ == "__main__":
    main()
