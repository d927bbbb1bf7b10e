"""A real cluster of two nodes, both on this machine's loopback."""

import ipaddress
import os
import signal
import sys
from contextlib import contextmanager

import pandas as pd
import psutil
import pytest

from poliprompt.classifiers.trained import TrainedClassifier
from poliprompt.embeddings.onnx import OnnxEmbedder
from poliprompt.pool.examples import MarginalRelevance
from poliprompt.runs import run as run_module
from tests.project import news

ray = pytest.importorskip("ray")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Ray's clusters need Linux")


@pytest.fixture(autouse=True)
def equal_priority(monkeypatch):
    monkeypatch.setenv("RAY_worker_niceness", "0")  # or a busy machine would starve the workers


@contextmanager
def two_nodes():
    from ray.cluster_utils import Cluster

    from poliprompt.engines.session import NO_TPUS, kept_private, own_token

    with kept_private(), own_token():
        nodes = Cluster()
        try:
            for _ in range(2):
                nodes.add_node(num_cpus=1, resources=dict(NO_TPUS), include_dashboard=False)
            yield nodes
        finally:
            nodes.shutdown()


def after_each_chunk(monkeypatch, act):
    from poliprompt.engines import cluster

    save = cluster.save_values
    monkeypatch.setattr(cluster, "save_values", lambda *given: (save(*given), act()))


def forbid(monkeypatch, kind, method, above=0):
    """In this process, fail a call that has more than `above` texts."""
    real = getattr(kind, method)

    def guarded(self, texts, *rest):
        assert len(texts) <= above, f"{kind.__name__} ran outside Ray"
        return real(self, texts, *rest)

    monkeypatch.setattr(kind, method, guarded)


def test_a_killed_worker_changes_no_label_and_the_budget_holds(project, server, svm, monkeypatch):
    table = news(24_000)
    table.loc[::1000, "text"] = ""
    (shards := project.folder / "shards").mkdir()
    for at in range(0, len(table), 7000):
        table[at : at + 7000].to_parquet(shards / f"{at:05}.parquet")
    project.set(
        data={"path": f"{shards.as_uri()}/*.parquet", "id": "id", "gold": "topic"},
        pool={"size": 9, "selector": "random"},
        shots=0,
        rules=False,
        voters=[svm, "local/lexical"],
        judge="none",
    )
    project.set(output="alone").cli("run")
    alone = pd.read_csv(project.folder / "alone/labels.csv", dtype=str, keep_default_na=False)
    killed = []

    def kill_a_worker():
        if not killed:
            ours = psutil.Process().children(recursive=True)
            killed.append(next(p for p in ours if "Map(Worker)" in " ".join(_command(p))))
            os.kill(killed[0].pid, signal.SIGKILL)

    after_each_chunk(monkeypatch, kill_a_worker)
    forbid(monkeypatch, TrainedClassifier, "predict", above=1000)  # the estimate walks a sample
    voters = [svm, "local/lexical", server.model("a")]
    with two_nodes() as nodes:
        project.set(output="out", engine={"address": nodes.address}, voters=voters, budget_usd=0.01)
        project.cli("run", status=3)
    assert killed and 0.005 < server.usd() <= 0.01
    assert project.read().id.tolist() == table.id.tolist()

    # The cluster is gone, and the record has all that it did.
    project.set(voters=voters[:2]).cli("run")
    pd.testing.assert_frame_equal(project.read(), alone)
    project.cli("export", (copy := project.folder / "copy.parquet").as_uri())
    assert pd.read_parquet(copy).id.tolist() == table.id.tolist()


def _command(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def test_with_no_address_ray_stays_on_loopback_and_does_the_embedding(project, server, monkeypatch):
    table = news(60)
    table.loc[::4, "text"] = [f"Nothing much, item {n}." for n in range(15)]
    project.set(
        table,
        gold="topic",
        pool={"size": 9, "selector": "random"},
        rules=False,
        voters=["local/embedding", "local/lexical"],
        judge=server.model("j"),
    )
    project.set(output="alone").cli("run")
    asked, sockets, commands = len(server.calls), [], []

    def look():
        for process in psutil.Process().children(recursive=True):
            commands.extend(_command(process))
            sockets.extend(process.net_connections() if _command(process) else ())

    def fill_record(*given):
        real(*given)
        forbid(monkeypatch, MarginalRelevance, "retrieve")
        forbid(monkeypatch, OnnxEmbedder, "embed")

    real = run_module.Run._fill_record
    monkeypatch.setattr(run_module.Run, "_fill_record", fill_record)
    after_each_chunk(monkeypatch, look)
    project.set(output="out", engine="ray").cli("run")

    assert (project.output / "labels.csv").read_text() == (
        project.folder / "alone/labels.csv"
    ).read_text()
    assert 0 < asked == len(server.calls)  # the same examples make the same, cached, questions
    hosts = {end.ip.removeprefix("::ffff:") for s in sockets for end in (s.laddr, s.raddr) if end}
    assert hosts and all(ipaddress.ip_address(host).is_loopback for host in hosts)
    assert not any(word.endswith("dashboard.py") for word in commands)
    assert not ray.is_initialized()


@pytest.mark.parametrize(
    ("engine", "said"),
    [
        ("spark", "'local' or 'ray'"),
        ({"adress": "auto"}, "Did you mean 'address'?"),
        ({"name": "local", "workers": 2}, "workers applies only to the engine ray"),
        ({"address": "ray://127.0.0.1:1"}, "address: auto"),
    ],
)
def test_bad_settings_are_named(project, engine, said):
    assert said in project.set(news(3), engine=engine).cli("run", status=2).output


def test_a_missing_extra_is_named_before_any_work(project, monkeypatch):
    monkeypatch.setattr(run_module, "find_spec", lambda name: None)
    assert '".[ray]"' in project.set(news(3), engine="ray").cli("run", status=2).output
    assert not project.output.exists()
