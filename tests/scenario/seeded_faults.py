"""Strikes a scenario's cluster with seeded faults under a stream of jobs, and writes what it did.

Usage: seeded_faults.py SANDBOX_SCRIPT FAULTS SEED HISTORY_FILE

It runs inside the sandbox on real time, and moves the simulated time itself. It works in rounds:
overlapping faults, and then a calm in which all is mended. It fails if a clock or a limit is left
set. seeded_faults_check.py judges the energy.
"""
import collections
import itertools
import json
import os
import random
import re
import signal
import struct
import subprocess
import sys
from pathlib import Path

BOX = Path(os.environ["SJOULE_SIM_BOX"])
ROUND_S = 36
CALM_S = 7
TRIES_PER_S = 8

# For each node: its meters, and those of them that can be reset. Near the top of its range, the
# reset of a RAPL counter is the same as a wrap.
METERS = {
    "n1": (["package-0", "package-1", "dram-0", "dram-1"], ["dram-0", "dram-1"]),
    "n2": (["package-0", "nvml0", "nvml1", "nvml2", "nvml3"], ["nvml0", "nvml3"]),
    "n3": (["node", "cpu", "memory", "accel0"], ["node", "cpu", "accel0"]),
}
CLOCK_FILES = ["sys/devices/system/cpu/cpufreq/*/scaling_max_freq", "state/locked*"]
LIMIT_FILES = ["sys/class/powercap/*/constraint_0_power_limit_uw", "state/limit?"]
# The simulator has no file for a GPU's limit until that is first set.
GPU_LIMIT_MW = "700000"

# tests/sim/collector_faults.c has these strike at the collector's next commit or message.
WAITING_FAULTS = {
    "crash_before_commit": 2, "crash_in_commit": 2, "crash_after_commit": 2, "failed_commit": 12,
    "crash_before_sending": 1, "crash_at_reply": 1, "lost_message": 25, "lost_reply": 20,
    "repeated_message": 20, "late_message": 20,
}
WEIGHTS = {
    **WAITING_FAULTS,
    "worker_killed": 1, "collector_killed": 0.7, "collector_stopped": 0.7, "collector_frozen": 0.7,
    "full_disk": 6, "clock_step": 12,
    "meter_vanish": 4, "meter_garbage": 4, "meter_hang": 4, "meter_freeze": 4, "meter_reset": 1,
    "server_crash": 0.3, "postgres_crash": 0.05, "munged_down": 0.15, "restore": 0.25,
}
# Each round spares a node some kinds, in this order, so that one kind does not always hide another.
# A frozen or reset meter is the only excuse for a loss, so most rounds are without those.
CRASHES = ("crash_", "worker_", "collector_")
MISLEADING = ("meter_freeze", "meter_reset")
SPARED = [("meter_",), MISLEADING, (), CRASHES + ("meter_",), MISLEADING, CRASHES]
FIRST_SPARED = {"n1": 3, "n2": 0, "n3": 1}


def run(*command, check=True, **options):
    return subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, text=True,
                          check=check, **options).stdout


def simulated(*command, **options):
    return run("sjoule-sim-clock", "run", *command, **options)


def now():
    """The true date: the sum of the first two members of tests/sim/clock/table.h's table."""
    with open(os.environ["SJOULE_SIM_CLOCK"], "rb") as table:
        return sum(struct.unpack("qq", table.read(16))) / 1e6


def pid_in(path, program):
    """The pid that a file begins with, if that program still runs under it."""
    try:
        pid = int(path.read_text().split()[0])
        status = Path(f"/proc/{pid}/stat").read_text()
    except (OSError, IndexError):
        return None
    return pid if f"({program}) " in status and ") Z " not in status else None


def send(number, *pids):
    for pid in filter(None, pids):
        try:
            os.kill(pid, number)
        except ProcessLookupError:
            pass


def service(action, name):
    run(sys.argv[1], f"_{action}", BOX, name)


def restart_server():
    service("down", "sjouledbd")
    service("up", "sjouledbd")


def as_postgres(*statements):
    run("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-U", "postgres", "-d", "postgres",
        *(f"--command={statement}" for statement in statements))


def copy_database():
    as_postgres("SET client_min_messages = error", "DROP DATABASE IF EXISTS older",
                "ALTER DATABASE sjoule ALLOW_CONNECTIONS false",
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'sjoule'",
                "CREATE DATABASE older TEMPLATE sjoule OWNER sjoule",
                "ALTER DATABASE sjoule ALLOW_CONNECTIONS true")


def restore_database():
    """The server finds no database until the copy has its settings, as with pg_restore --create."""
    setup = Path(os.environ["SJOULE_PREFIX"], "share/sjoule/setup.sql").read_text()
    settings = re.findall(r"^(?:REVOKE|GRANT|ALTER) .*DATABASE sjoule .*", setup, re.MULTILINE)
    as_postgres("CREATE DATABASE restored TEMPLATE older OWNER sjoule", "DROP DATABASE sjoule WITH (FORCE)",
                "ALTER DATABASE restored RENAME TO sjoule;" + "".join(settings))


class Node:
    def __init__(self, name):
        self.name = name
        self.folder = BOX / "nodes" / name
        self.faults = self.folder / "faults"
        self.faults.mkdir()
        self.originals = self.read(CLOCK_FILES + LIMIT_FILES)
        self.started = self.job = self.last_worker = None
        self.spared = ()

    def read(self, patterns):
        return {str(path): path.read_text().strip()
                for pattern in patterns for path in (self.folder / "sim").glob(pattern)}

    def changed(self, patterns):
        return {path: text for path, text in self.read(patterns).items()
                if text != self.originals.get(path, GPU_LIMIT_MW)}

    def expect_restored(self, when, patterns):
        if self.changed(patterns):
            sys.exit(f"{now():.3f}: {self.name} has settings left {when}: {self.changed(patterns)}")

    def supervisor(self):
        return pid_in(self.folder / "run/lock", "sjouled")

    def worker(self):
        return pid_in(self.folder / "run/worker", "sjouled")

    def start_collector(self):
        """A fault can strike it before it is ready."""
        self.started = self.started or now()
        simulated("sh", "-c", '. "$0/slurm"; LD_PRELOAD="$counters $LD_PRELOAD" exec sjouled --daemon',
                  self.folder, check=False, stderr=subprocess.DEVNULL,
                  env={**os.environ, "SJOULE_NODE": self.name, "SJOULE_SIM_OVERLAY": str(self.folder)})

    def break_meter(self, meter, kind):
        run("sjoule-sim-fault", meter, kind, env={**os.environ, "SJOULE_NODE": self.name})

    def is_free(self):
        return not self.job or "over=yes" in (BOX / f"jobs/{self.job}/facts").read_text()


class Cluster:
    def __init__(self, seed):
        self.seed = seed
        self.random = random.Random()
        self.nodes = [Node(name) for name in METERS]
        self.faults = []  # those that have struck
        self.missing = set(WEIGHTS)  # the kinds that have not
        self.waiting = {}  # by the file that asks for it
        self.lasting = {}  # by what is broken: the fault, when it ends, and how it is mended
        self.jobs = []
        self.calms = []
        self.absences = []  # [node, from, to], in which one worker was not seen to run throughout
        self.looked_at = now()

    # Faults. One that finds its part already broken does nothing.

    def note(self, kind, node=None, **details):
        fault = {"kind": kind, "node": node and node.name, "from": now(), "to": now(), **details}
        if node:
            fault.update(low_clock=bool(node.changed(CLOCK_FILES)), low_limit=bool(node.changed(LIMIT_FILES)))
        self.faults.append(fault)
        self.missing.discard(kind)
        return fault

    def last_for_a_while(self, broken, fault, mend):
        length = self.random.uniform(*self.random.choices([(0.1, 3), (3, 20)], [6, 1])[0])
        self.lasting[broken] = (fault, now() + length, mend)

    def ask_for(self, kind, node, text=""):
        path = node.faults / kind
        if path not in self.waiting:
            (node.faults / "draft").write_text(text)
            (node.faults / "draft").rename(path)
            self.waiting[path] = (kind, node)

    def strike_collector(self, kind, node):
        supervisor, worker = node.supervisor(), node.worker()
        if (node, "collector") in self.lasting or not (supervisor and worker):
            return
        fault = self.note(kind, node)
        if kind == "worker_killed":
            send(signal.SIGKILL, worker)
            return
        if kind == "collector_frozen":
            send(signal.SIGSTOP, worker)
        elif kind == "collector_killed":
            send(signal.SIGSTOP, supervisor, worker)
            send(signal.SIGKILL, worker, supervisor)
        else:
            send(signal.SIGTERM, supervisor)
            self.wait_until("the collector stops", lambda: node.supervisor() != supervisor, 0.25)
            if not node.supervisor():
                node.expect_restored("after an orderly stop", CLOCK_FILES + LIMIT_FILES)
        self.last_for_a_while((node, "collector"), fault,
                              lambda: kind == "collector_frozen" and send(signal.SIGCONT, worker))

    def strike_meter(self, kind, node):
        how = kind.split("_")[1]
        meter = self.random.choice(METERS[node.name][how == "reset"])
        if (node, meter) in self.lasting:
            return
        fault = self.note(kind, node, meter=meter)
        node.break_meter(meter, how)
        if how != "reset":
            self.last_for_a_while((node, meter), fault, lambda: node.break_meter(meter, "none"))

    def fill_disk(self, node):
        if (node, "disk") not in self.lasting:
            (node.faults / "full_disk").touch()
            self.last_for_a_while((node, "disk"), self.note("full_disk", node),
                                  (node.faults / "full_disk").unlink)

    def step_clock(self):
        seconds = self.random.choice([-1, 1]) * self.random.choice([1, 40, 1000, 5 * 3600])
        run("sjoule-sim-clock", "step", seconds)
        self.last_for_a_while("clock", self.note("clock_step", seconds=seconds),
                              lambda: run("sjoule-sim-clock", "step", 0))

    def strike_services(self, kind, node):
        if "services" in self.lasting or any(path.name == "server_crash" for path in self.waiting):
            return
        if kind == "server_crash":
            server = pid_in(BOX / "pid/sjouledbd", "sjouledbd")
            self.ask_for(kind, node, f"{server} {self.random.randrange(15000)}")
            return
        fault = self.note(kind)
        if kind == "restore":
            restore_database()
            return
        name = kind.split("_")[0]
        if name == "postgres":  # it stops with no checkpoint, and recovers from its log
            send(signal.SIGQUIT, pid_in(BOX / "pid/postgres", name))
        service("down", name)
        self.last_for_a_while("services", fault, lambda: service("up", name))

    def strike(self, kind):
        exposed = [node for node in self.nodes if not kind.startswith(node.spared)]
        if not exposed:
            return
        node = self.random.choice(exposed)
        if kind in WAITING_FAULTS:
            self.ask_for(kind, node)
        elif kind.startswith(("worker_", "collector_")):
            self.strike_collector(kind, node)
        elif kind.startswith("meter_"):
            self.strike_meter(kind, node)
        elif kind == "full_disk":
            self.fill_disk(node)
        elif kind == "clock_step":
            self.step_clock()
        else:
            self.strike_services(kind, node)

    def mend(self, due):
        for broken, (fault, end, mend) in list(self.lasting.items()):
            if end <= due:
                del self.lasting[broken]
                mend()
                fault["to"] = now()
        for node in self.nodes:
            if not node.supervisor() and not {(node, "collector"), (node, "disk")} & self.lasting.keys():
                node.start_collector()

    # Time.

    def look(self):
        """Notes what has happened since the last look."""
        for path, (kind, node) in list(self.waiting.items()):
            if not path.exists():
                del self.waiting[path]
                fault = self.note(kind, node, **{"from": self.looked_at})
                if kind == "server_crash":
                    self.last_for_a_while("services", fault, restart_server)
        for node in self.nodes:
            worker = node.worker()
            if not worker or worker != node.last_worker:
                self.absences.append([node.name, self.looked_at, now()])
            node.last_worker = worker
        self.looked_at = now()

    def let_pass(self, seconds):
        simulated("sleep", f"{seconds:.3f}")
        self.look()

    def wait_until(self, what, condition, step=1):
        deadline = now() + 120
        while not condition():
            if now() > deadline:
                sys.exit(f"{now():.3f}: never true: {what}")
            self.let_pass(step)

    # Jobs.

    def submit(self, nodes, options, script):
        """The job notes the true times at which its script begins and ends."""
        note = "sjoule-sim-clock now >>times-$SLURM_JOB_ID"
        names = [node.name for node in nodes]
        number = int(simulated("sbatch", "-w", ",".join(names), *options, "--wrap", f"{note}; {script}; {note}"))
        self.jobs.append({"id": number, "nodes": names, "exclusive": "--exclusive" in options})
        return number

    def start_job(self, node, longest):
        seconds = f"{min(self.random.choice([0.5, 4, 12, 30]) * self.random.uniform(1, 1.5), longest):.1f}"
        nodes, options, work = [node], ["--exclusive"], f"sjoule-sim-load --cores 100 {seconds}"
        if node.name == "n3":
            options, work = [], f"sjoule-sim-busy sleep {min(float(seconds), 6)}"
        elif node.name == "n2":
            options.append("--gpus=4")
            work = f"sjoule-sim-load {seconds}"
            if self.random.random() < 0.6:
                options.append("--echo-dvfs=0.5")
                work = f"sjoule-sim-work --gpu --memory 1 {seconds}"
        elif self.nodes[1].is_free() and self.random.random() < 0.3:
            nodes, work = self.nodes[:2], f"sjoule-sim-busy sleep {seconds}"
        number = self.submit(nodes, options, f"sleep 1.3; srun {work} >/dev/null || exit; sleep 1.3")
        for each in nodes:
            each.job = number

    # Rounds.

    def choose_kind(self):
        """Kinds that have not yet struck are favoured, so that a short run has them all."""
        if self.missing and self.random.random() < 0.3:
            return self.random.choice(sorted(self.missing))
        return self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))[0]

    def draw_for(self, *place):
        """Each choice has its own numbers, so a race between threads does not change those after it."""
        self.random.seed(repr((self.seed, len(self.calms), place)))

    def storm(self):
        end = now() + ROUND_S
        for node in self.nodes:
            node.spared = SPARED[(FIRST_SPARED[node.name] + len(self.calms) - 1) % len(SPARED)]
        for tick in itertools.takewhile(lambda _: now() < end, itertools.count()):
            for node in self.nodes:
                self.draw_for(tick, node.name, "end")
                # The commit of a job's end has only the tallies of the other jobs.
                if node.job and node.is_free():
                    node.job = None
                    if not "worker_killed".startswith(node.spared) and self.random.random() < 0.6:
                        self.strike_collector("worker_killed", node)
                self.draw_for(tick, node.name)
                if end - now() > 5 and self.random.random() < 0.4 and node.is_free():
                    self.start_job(node, end - now() - 3)
            self.draw_for(tick)
            seconds = self.random.uniform(0.1, 2)
            for attempt in range(round(seconds * TRIES_PER_S)):
                self.draw_for(tick, attempt)
                self.strike(self.choose_kind())
            self.let_pass(seconds)
            self.mend(now())

    def calm(self):
        self.let_pass(0)
        for path in self.waiting:
            path.unlink()
        self.waiting.clear()
        self.mend(float("inf"))
        self.wait_until("the jobs end and the collectors run",
                        lambda: all(node.is_free() and node.worker() for node in self.nodes))
        self.look()
        began = now()
        self.let_pass(CALM_S)
        self.calms.append([began, now()])
        for node in self.nodes:
            node.expect_restored("with no job", CLOCK_FILES)
            node.job = None
        # The stand-in for Slurm reads every job's facts at each start.
        for job in self.jobs[1:-50][-50:]:
            (BOX / f"jobs/{job['id']}/facts").unlink(missing_ok=True)

    def play(self, count):
        self.calm()
        self.submit(self.nodes[2:], [], "read -r <end")  # it lasts through all the rounds
        copy_database()
        while len(self.faults) < count or self.missing:
            if self.missing and len(self.calms) > 2 * len(SPARED):
                sys.exit(f"these faults never strike: {sorted(self.missing)}")
            self.storm()
            self.draw_for("copy")
            if self.random.random() < 0.2 and "services" not in self.lasting:
                copy_database()
            self.calm()
        simulated("sh", "-c", "echo >end; scontrol wait_end 1")
        self.calm()

    def history(self):
        return {"started": {node.name: node.started for node in self.nodes}, "faults": self.faults,
                "absences": self.absences, "calms": self.calms, "jobs": self.jobs}


def main():
    os.mkfifo("end")
    cluster = Cluster(int(sys.argv[3]))
    try:
        cluster.play(int(sys.argv[2]))
    finally:
        Path(sys.argv[4]).write_text(json.dumps(cluster.history()))
    faults = cluster.faults
    kinds = collections.Counter(fault["kind"] for fault in faults)
    print(f"{len(faults)} faults over {len(cluster.jobs)} jobs in {now() - cluster.calms[0][0]:.0f} s:",
          ", ".join(f"{count} {kind}" for kind, count in kinds.most_common()))
    print(f"{sum(fault.get('low_clock', 0) for fault in faults)} met a lowered clock, and "
          f"{sum(fault.get('low_limit', 0) for fault in faults)} a lowered power limit")


if __name__ == "__main__":
    main()
