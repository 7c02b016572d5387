"""Where a study runs: on loopback by default, on a cluster when asked."""

import re
import shutil
import subprocess
import sys
from unittest.mock import patch

import pytest
from studies import (
    busy_worker,
    client_of,
    finish,
    offdomain,
    start,
    stored_fits,
    versions_of,
    wait_for,
    write_study,
)

LOOPBACK = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
ONLY_LOOPBACK = ("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")


@pytest.mark.skipif(
    not (shutil.which("strace") and shutil.which("unshare"))
    or subprocess.run([*ONLY_LOOPBACK, "true"]).returncode,
    reason="needs strace, iproute2 and the right to make a network namespace",
)
def test_a_local_run_uses_loopback_only(tmp_path, study_encoder):
    """In a namespace without a route out, so that a regression reaches nobody."""
    study = write_study(tmp_path / "study", encoder=study_encoder, train={"north": ["south"]})
    log = tmp_path / "calls"
    calls = "trace=bind,connect,sendto,sendmsg,sendmmsg,execve"
    strace = ("strace", "-f", "-qq", "--seccomp-bpf", "-s", "200", "-e", calls, "-o", str(log))
    long_temporary_folder = tmp_path / ("t" * 120)
    long_temporary_folder.mkdir()
    plain = {"HF_HUB_OFFLINE": "0", "TMPDIR": str(long_temporary_folder)}
    unset = ("env", "-u", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER")
    offdomain(study, "run", prefix=(*ONLY_LOOPBACK, *unset, *strace), **plain)
    traced = log.read_text(errors="replace")
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', traced))
    assert addresses and addresses <= LOOPBACK
    assert "htons(53)" not in traced
    assert "raylet" in traced and "dashboard/dashboard.py" not in traced


@pytest.fixture(scope="module")
def cluster():
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 100_000_000}
    with patch("ray._private.node.Node.start_api_server", lambda *_, **__: None):
        nodes = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        nodes.add_node(**node)
    yield nodes
    nodes.shutdown()


def test_a_cluster_of_two_nodes_runs_the_grid_on_both_and_is_left_running(tmp_path, cluster):
    study = write_study(tmp_path / "study", train={"north": ["south"]}, seeds=[1, 2, 3, 4])
    driver = start(study, "train", "--ray-address", cluster.address)
    idle = [node.all_processes["raylet"][0].process for node in cluster.list_all_nodes()]

    def each_has_worked():
        idle[:] = [raylet for raylet in idle if not busy_worker(raylet)]
        return not idle

    wait_for(each_has_worked, seconds=120)
    finish(driver)
    assert len(stored_fits(study)) == 4
    assert versions_of(client_of(study)) == [("study-north", 1)]
    assert all(node.remaining_processes_alive() for node in cluster.list_all_nodes())


@pytest.mark.skipif(sys.platform != "linux", reason="needs a mount namespace")
def test_a_cluster_that_cannot_see_the_study_is_refused(tmp_path, cluster):
    study = write_study(tmp_path / "study")
    (study / "out").mkdir()
    private_out = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs "$0" && exec "$@"', study / "out")
    if subprocess.run([*private_out, "true"]).returncode:
        pytest.skip("needs the right to make a mount namespace")
    output = offdomain(study, "train", "--ray-address", cluster.address, prefix=private_out, status=2)
    assert "shared storage" in output
