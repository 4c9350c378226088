"""A SLURM of one node on loopback, with its own configuration, key and sockets."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from cluster_runs import LOOPBACK
from experiment import wait_until
from harness import reserved_port

PATH = f"{os.environ['PATH']}:/usr/sbin"
PROGRAMS = "munged", "slurmctld", "slurmd", "sbatch", "squeue", "scancel", "sinfo"

CONFIGURATION = """\
ClusterName=ringfold
SlurmctldHost=localhost({loopback})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
MessageTimeout=60
NodeName=node NodeHostname=localhost NodeAddr={loopback} CPUs=4 RealMemory=4000 State=UNKNOWN
PartitionName=main Nodes=node Default=YES State=UP
PartitionName=closed Nodes=node State=DOWN
"""


class Slurm:
    def __init__(self, folder):
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": PATH}
        self.environment = {**os.environ, **self.variables}

    def run(self, *command):
        return subprocess.run(command, env=self.environment, capture_output=True, text=True).stdout

    def jobs(self, states="all"):
        listing = self.run("squeue", "--noheader", "--format=%i %T")
        rows = (line.split() for line in listing.splitlines())
        return [job for job, state in rows if states in ("all", state)]

    def cancel_all(self):
        if jobs := self.jobs():
            self.run("scancel", *jobs)
        wait_until(lambda: not self.jobs())


def _named_localhost():
    """What to put before a daemon, which listens at whatever address its host's name has."""
    prefix = ["unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "sh"]
    if not subprocess.run(["env", *prefix, "true"], capture_output=True).returncode:
        return prefix
    hosts = Path("/etc/hosts").read_text().splitlines()
    addresses = {line.split()[0] for line in hosts if socket.gethostname() in line.split()[1:]}
    if addresses != {LOOPBACK}:
        pytest.skip(f"SLURM cannot be kept on loopback: this host's name is not {LOOPBACK}")
    return []


@contextmanager
def _daemon(command, log, environment):
    with (
        log.open("w") as file,
        subprocess.Popen(command, stdout=file, stderr=file, env=environment) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()


@contextmanager
def private_slurm():
    if absent := [program for program in PROGRAMS if not shutil.which(program, path=PATH)]:
        pytest.skip(f"SLURM is not installed: there is no {absent[0]}")
    prefix = _named_localhost()
    with ExitStack() as stack:
        # pytest's folders are too long for the name of a socket.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        slurm = Slurm(folder)
        for name in ("state", "spool"):
            (folder / name).mkdir()
        ports = [stack.enter_context(reserved_port()) for _ in range(2)]
        (folder / "slurm.conf").write_text(
            CONFIGURATION.format(
                folder=folder, loopback=LOOPBACK, ports=ports, user=getpass.getuser()
            )
        )
        (folder / "munge.key-file").touch(0o600)
        (folder / "munge.key-file").write_bytes(os.urandom(128))
        daemons = {}

        def start(name, *flags):
            daemon = _daemon([*prefix, name, *flags], folder / f"{name}.log", slurm.environment)
            daemons[name] = stack.enter_context(daemon)

        def still_running():
            for name, daemon in daemons.items():
                if daemon.poll() is not None:
                    pytest.skip(f"{name} cannot run: {(folder / f'{name}.log').read_text()[-300:]}")
            return True

        files = "socket", "key-file", "pid-file", "seed-file"
        start("munged", "--foreground", "--force", *(f"--{f}={folder}/munge.{f}" for f in files))
        wait_until(lambda: still_running() and (folder / "munge.socket").exists())
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "node")
        wait_until(lambda: still_running() and "idle\n" in slurm.run("sinfo", "-h", "-o%T"))
        stack.callback(slurm.cancel_all)
        yield slurm
