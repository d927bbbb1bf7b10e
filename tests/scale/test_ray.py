"""A real cluster of two nodes, both on this machine's loopback."""

import ipaddress
import os
import shutil
import sys
from contextlib import contextmanager

import pandas as pd
import psutil
import pytest

from poliprompt.classifiers.dictionary import KeywordDictionary
from poliprompt.classifiers.local import LocalModels
from poliprompt.classifiers.reader.reader import Reader
from poliprompt.classifiers.trained import TrainedClassifier
from poliprompt.pool.examples import MarginalRelevance
from poliprompt.runs.labelling import Labelling
from tests.project import news
from tests.reader.conftest import READER

ray = pytest.importorskip("ray")
cluster = pytest.importorskip("poliprompt.runs.on_ray.cluster")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Ray's clusters need Linux")
EQUAL_PRIORITY = ("RAY_worker_niceness", "0")  # or a busy machine would starve the workers


@contextmanager
def two_nodes():
    from ray.cluster_utils import Cluster

    from poliprompt.runs.on_ray.session import NO_TPUS, kept_private, own_token

    with kept_private(), own_token():
        nodes = Cluster()
        try:
            for _ in range(2):
                nodes.add_node(num_cpus=1, resources=dict(NO_TPUS), include_dashboard=False)
            yield nodes
        finally:
            nodes.shutdown()


def forbid(monkeypatch, kind, method, above=0):
    """In this process, fail a call that has more than `above` texts."""
    real = getattr(kind, method)

    def guarded(self, texts, *rest):
        assert len(texts) <= above, f"{kind.__name__} ran outside Ray"
        return real(self, texts, *rest)

    monkeypatch.setattr(kind, method, guarded)


def test_a_killed_worker_changes_no_label_and_the_budget_holds(project, server, svm, monkeypatch):
    table = news(12_000)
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

    def results(*given, real=cluster._results):
        for number, result in enumerate(real(*given)):
            if number == 2:
                ours = psutil.Process().children(recursive=True)
                killed.extend([p for p in ours if "Map(Worker)" in " ".join(_command(p))][:1])
                killed[0].kill()
            yield result

    monkeypatch.setattr(cluster, "_results", results)
    monkeypatch.setenv(*EQUAL_PRIORITY)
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


class TestOnThisMachine:
    @pytest.fixture(autouse=True, scope="class")
    @classmethod
    def started(cls, tmp_path_factory):
        from poliprompt.runs.on_ray.session import connected

        with pytest.MonkeyPatch.context() as patch:
            patch.setenv(*EQUAL_PRIORITY)
            patch.setenv("POLIPROMPT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
            with connected(None):
                yield
        assert not ray.is_initialized()

    @pytest.mark.parametrize("paid", [False, True])
    def test_workers_do_all_embedding_for_judges(self, project, server, monkeypatch, paid):
        table = news(60)
        table["topic"] = table.topic.sample(frac=1, random_state=0).tolist()  # so voters differ
        judge = server.model("j") if paid else "local/combined"
        pool = {"size": 15, "selector": "random"}
        project.set(table, gold="topic", pool=pool, rules=False, judge=judge).cli("run")
        alone, asked = project.read(), len(server.calls)
        assert (alone.source == "judge").any()

        def fill_record(*given, real=Labelling._fill_record):
            real(*given)
            forbid(monkeypatch, LocalModels, "logits")
            forbid(monkeypatch, MarginalRelevance, "retrieve")

        monkeypatch.setattr(Labelling, "_fill_record", fill_record)
        shutil.rmtree(project.output)
        project.set(engine="ray").cli("run")
        pd.testing.assert_frame_equal(project.read(), alone)
        assert len(server.calls) == asked  # the same examples make the same, cached, questions

    def test_workers_do_the_readers_work(self, project, monkeypatch):
        pytest.importorskip("torch")
        project.set(news(24), "topic", pool={"size": 9, "selector": "random"}, voters=[READER])
        project.cli("run")
        alone = project.read()

        def fill_record(*given, real=Labelling._fill_record):
            forbid(monkeypatch, Reader, "predict", above=9)  # the pool's own score is made here
            real(*given)

        monkeypatch.setattr(Labelling, "_fill_record", fill_record)
        shutil.rmtree(project.output)
        project.set(engine="ray").cli("run")
        pd.testing.assert_frame_equal(project.read(), alone)

    def test_a_workers_error_reaches_the_user(self, project):
        task = {"question": "Is it about uncertainty?", "labels": ["no", "yes"]}
        project.settings["data"]["language"] = "topic"
        project.set(news(3), task=task, voters=["keywords/epu"], engine="ray")
        said = project.cli("run", status=2).output
        assert "On a Ray worker: keywords/epu has no terms for the language" in said
        assert "No machine has" in project.set(engine={"gpus": 99}).cli("run", status=2).output

    def test_ray_stays_on_loopback(self):
        ours = [process for process in psutil.Process().children(True) if _command(process)]
        ends = [end for p in ours for s in p.net_connections() for end in (s.laddr, s.raddr) if end]
        hosts = {ipaddress.ip_address(end.ip.removeprefix("::ffff:")) for end in ends}
        assert hosts and all(host.is_loopback for host in hosts)
        assert not any(word.endswith("dashboard.py") for p in ours for word in _command(p))

    def test_ray_has_its_own_token_and_reports_no_usage(self):
        ours = psutil.Process().children(True)
        (head,) = (p.environ() for p in ours if "".join(_command(p)[:1]).endswith("gcs_server"))
        assert head["RAY_AUTH_MODE"] == "token" and len(head["RAY_AUTH_TOKEN"]) == 64
        assert head["RAY_USAGE_STATS_ENABLED"] == "0"


def test_the_guards_hold_in_their_block_and_leave_no_trace():
    """Ray is not started here."""
    from ray._private import ray_constants
    from ray._private.node import Node
    from ray._raylet import AuthenticationMode, get_authentication_mode

    from poliprompt.runs.on_ray.session import kept_private, own_token

    def state():
        guarded = ray_constants.ENABLE_RAY_CLUSTER, Node.start_api_server
        return dict(os.environ), get_authentication_mode(), *guarded

    before = state()
    with pytest.raises(KeyboardInterrupt), kept_private(), own_token():
        variables, mode, beyond_loopback, start_api_server = state()
        raise KeyboardInterrupt
    assert variables["RAY_USAGE_STATS_ENABLED"] == "0" and mode == AuthenticationMode.TOKEN
    assert not beyond_loopback and start_api_server is not Node.start_api_server
    assert state() == before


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
    monkeypatch.setattr("poliprompt.runs.run.find_spec", lambda name: None)
    assert '".[ray]"' in project.set(news(3), engine="ray").cli("run", status=2).output
    assert not project.output.exists()


def test_a_codebook_gets_the_same_labels_and_its_dependent_votes_are_made_there(
    project, server, svm, monkeypatch
):
    game = {"question": "Which?", "labels": ["striker", "tennis"], "when": {"topic": ["sport"]}}
    words = {"model": "keywords/games", "terms": {"striker": ["striker"], "tennis": []}}
    variables = {
        "topic": project.settings.pop("task") | {"voters": [svm]},
        "game": game | {"voters": [words]},
        "asked": game | {"voters": [server.model("a")]},
    }
    project.set(news(60), variables=variables, pool=0, output="alone").cli("run")

    def fill_record(*given, real=cluster.fill_record):
        real(*given)
        forbid(monkeypatch, TrainedClassifier, "predict")
        forbid(monkeypatch, KeywordDictionary, "predict")

    monkeypatch.setattr(cluster, "fill_record", fill_record)
    monkeypatch.setenv(*EQUAL_PRIORITY)
    project.set(output="out", engine={"name": "ray", "workers": 1}).cli("run")
    assert project.read().equals(project.read("../alone/labels.csv"))
    assert len(server.calls) == (project.read().topic == "sport").sum() > 0
