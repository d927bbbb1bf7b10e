"""Refusals, crashes and keys."""

import asyncio
import random
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from collections import Counter

import diskcache
import pytest

import poliprompt as pp
from poliprompt.llm.cache import open_cache
from poliprompt.llm.limits import Pace, retry_after
from poliprompt.llm.record import Record
from tests.project import TOPICS, news
from tests.server import completion, error

TASK = pp.Task("What is the topic?", TOPICS)
ZERO_SHOT = {"size": 0}
PROVIDERS = ["openai", "mistral", "hosted_vllm"]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_faults_cost_no_row_and_give_no_wrong_label(server, provider):
    faults, tries = random.Random(0), Counter()

    def intercept(call):
        tries[call.texts[0]] += 1
        luck = faults.random() if tries[call.texts[0]] < 3 else 1
        if luck < 0.1:
            return error(429 if luck < 0.06 else 500, headers={"retry-after": "0"})
        if luck < 0.2:
            return completion('{"label": "sp', "length") if luck < 0.15 else completion("Hm.")

    server.intercept = intercept
    result = pp.Annotator(TASK, voters=[server.model("a", provider)]).annotate(news(150).text)
    assert result.labels.label.tolist() == news(150).topic.tolist()
    assert result.summary.usd_total == pytest.approx(server.usd())


@pytest.mark.parametrize("provider", PROVIDERS)
def test_retry_after_is_honoured(server, provider):
    wait = {"retry-after": "1"}
    server.intercept = lambda call: error(429, headers=wait) if len(server.calls) == 1 else None
    pp.Annotator(TASK, voters=[server.model("a", provider)]).annotate(["tech"])
    first, second = server.calls
    assert second.time - first.time >= 1
    assert retry_after({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}) == 0


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(
    ("status", "fields", "cause"),
    [
        (429, {"type": "insufficient_quota"}, "no credit"),
        (429, {"code": "project_spend_limit_exceeded"}, "no credit"),
        (401, {}, "key"),
        (404, {"code": "model_not_found"}, "retired"),
    ],
)
def test_a_lasting_refusal_stops_at_once_and_keeps_the_rest(
    project, server, provider, status, fields, cause
):
    server.intercept = lambda call: error(status, **fields) if len(server.calls) > 10 else None
    project.set(news(100), pool=ZERO_SHOT, voters=[server.model("a", provider)], concurrency=4)
    assert cause in project.cli("run", status=2).stderr
    assert len(server.calls) <= 14
    assert Counter(project.read().source) == {"voter": 10, "pending": 90}


def test_a_server_that_is_not_there(project, server, monkeypatch):
    monkeypatch.setattr("poliprompt.llm.sender.FIRST_PATIENCE", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        voter = server.model("a", base_url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        said = project.set(news(5), pool=ZERO_SHOT, voters=[voter]).cli("run", status=3).stderr
    assert "No connection" in said and set(project.read().source) == {"pending"}
    assert Record(project.output / "state/record.sqlite").query("SELECT * FROM held") == []


def test_a_model_that_fails_every_row_stops_the_run(server, monkeypatch):
    monkeypatch.setattr("poliprompt.llm.sender.FAILURES_IN_A_ROW", 10)
    server.intercept = lambda call: error(400, "Odd request")
    with pytest.raises(pp.Incomplete, match="Odd request"):
        pp.Annotator(TASK, voters=[server.model("a")], concurrency=2).annotate(news(200).text)
    assert len(server.calls) < 20


def test_a_request_that_times_out_stays_on_the_bill(server):
    async def stall(call):
        if len(server.calls) == 1:
            await asyncio.sleep(3)

    server.intercept = stall
    summary = pp.Annotator(TASK, voters=[server.model("a", timeout=1)]).annotate(["tech"]).summary
    assert summary.complete and summary.usd_total > 2 * summary.usd


def test_a_slow_row_holds_up_no_other(server):
    async def hold_first(call):
        while call is server.calls[0] and len(server.asked("j")) < 39:
            await asyncio.sleep(0.01)

    server.intercept = hold_first
    server.decide = lambda call, text: "tech" if call.model == "a" else "sport"
    voters = [server.model("a", timeout=30), server.model("b", timeout=30)]
    annotator = pp.Annotator(
        TASK, voters=voters, judge=server.model("j"), concurrency=3, budget_usd=9
    )
    assert annotator.annotate(news(40).text).complete and len(server.calls) == 5 * 40


def test_concurrency_is_reached_and_kept(server):
    async def wait_for_all(call):
        while server.most_flying < 120:
            await asyncio.sleep(0.01)

    server.intercept = wait_for_all
    pp.Annotator(TASK, voters=[server.model("a", "mistral")], concurrency=120).annotate(
        news(200).text
    )
    assert server.most_flying == 120


def simulate(pace, per_second, burst, headers, seconds=300):
    """The shares of a token bucket's allowance that were used, and of requests refused."""
    now, level, filled, served, refused, ready = 0.0, burst, 0.0, 0, 0, 0.0
    while now < seconds:
        now += max(pace.wait(100, now), ready - now, 0.001)
        if pace.wait(100, now) > 1e-9:
            continue
        ticket = pace.take(100, now)
        level, filled = min(burst, level + (now - filled) * per_second), now
        passed = level >= 1
        level -= passed
        said = {
            "x-ratelimit-limit-requests": str(60 * per_second),
            "x-ratelimit-remaining-requests": str(int(level)),
            "x-ratelimit-reset-requests": f"{1000 * (burst - level) / per_second:.0f}ms",
        }
        if passed:
            pace.succeeded(ticket, said if headers else {}, now)
        else:
            pace.refused(ticket, said if headers else {}, now, True, 0)
        served, refused = served + passed, refused + (not passed)
    return served / (burst + seconds * per_second), refused / (served + refused)


@pytest.mark.parametrize(("per_second", "burst"), [(0.05, 3), (1, 1), (50, 50), (8, 480)])
def test_limits_are_learned_from_headers_or_set(per_second, burst):
    used, refused = simulate(Pace(None, None), per_second, burst, headers=True)
    assert used > 0.9 and refused < 0.02
    used, refused = simulate(Pace(None, 6000 * per_second), per_second, burst, headers=False)
    assert used > 0.8 and refused < 0.02


def test_a_limit_is_learned_from_refusals_alone():
    random.seed(0)
    used, refused = simulate(Pace(None, None), 50, 50, headers=False)
    assert used > 0.95 and refused < 0.1


@pytest.mark.parametrize("share", [0.03, 0.05, 0.1])
@pytest.mark.parametrize("seed", range(3))
def test_refusals_that_speed_does_not_cause_never_bring_a_crawl(share, seed):
    random.seed(seed)
    pace, now, served = Pace(None, None), 0.0, 0
    while now < 120:
        now += max(pace.wait(1, now), 0.01)
        pace.wait(1, now)
        ticket = pace.take(1, now)
        if random.random() < share:
            pace.refused(ticket, {}, now, True, 0)
        else:
            pace.succeeded(ticket, {}, now)
            served += 1
    assert served > 0.5 * 120 / 0.01


@pytest.mark.parametrize(("refused", "pause"), [((1, 4, 8), 0), ((5, 3, 4), 1)])
def test_all_wait_only_if_requests_that_left_in_a_row_are_refused(refused, pause):
    pace = Pace(None, None)
    tickets = [pace.take(1, 0) for _ in range(10)]
    for number in refused:
        pace.refused(tickets[number], {"retry-after": "1"}, 0, True, 0)
    assert pace.wait(1, 0) == pause


def started(project, server, calls):
    script = (  # a shell's background jobs, and so their children, would ignore Ctrl-C
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from poliprompt.cli import main; main()"
    )
    process = subprocess.Popen(
        [sys.executable, "-c", script, "run", project.file], stderr=subprocess.PIPE, text=True
    )
    while len(server.calls) < calls and process.poll() is None:
        time.sleep(0.01)
    return process


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_killed_run_loses_only_the_requests_in_flight(project, server, how):
    async def stall(call):
        await asyncio.sleep(60 * (40 < len(server.calls) <= 48))

    server.intercept = stall
    project.set(news(100), pool=ZERO_SHOT, voters=[server.model("a")], concurrency=8)
    process = started(project, server, 48)
    assert "Another run is using" in project.cli("run", status=2).stderr
    process.send_signal(how)
    said = process.communicate()[1]
    if how != signal.SIGKILL:
        assert process.returncode == 3 and "Traceback" not in said
        assert Counter(project.read().source) == {"voter": 40, "pending": 60}
    summary = project.json("run")
    assert len(server.calls) == 108 and project.read().label.tolist() == news(100).topic.tolist()
    assert summary["usd_total"] > 1.08 * server.usd()  # the eight lost requests count as spent
    assert not list(project.output.rglob(".*.labels.csv"))


def test_two_runs_share_a_cache_at_once(project, server):
    server.delay = 0.05
    project.set(
        news(200), pool=ZERO_SHOT, voters=[server.model("a")], concurrency=4, output="other"
    )
    process = started(project, server, 20)
    project.set(output="out", seed=1, concurrency=32).cli("run")
    process.communicate()
    assert process.returncode == 0 and len(server.calls) < 300
    assert (project.folder / "other/labels.csv").read_bytes() == (
        project.output / "labels.csv"
    ).read_bytes()


def test_a_full_disk_loses_only_the_requests_in_flight(project, server, monkeypatch):
    connect = sqlite3.connect

    def on_a_small_disk(path, *args, **kwargs):
        db = connect(path, *args, **kwargs)
        if "record" in str(path):
            db.execute("PRAGMA max_page_count = 12")
        return db

    project.set(news(300), pool=ZERO_SHOT, voters=[server.model("a")], concurrency=4)
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", on_a_small_disk)
        assert "disk is full" in project.cli("run", status=2).stderr
    assert 0 < len(server.calls) < 300
    project.cli("run")
    assert len(server.calls) <= 304


def test_the_cache_evicts_nothing_and_reads_no_pickle():
    with open_cache("answers") as cache:
        assert cache.eviction_policy == "none"
        with diskcache.Cache(cache.directory) as other:
            other["planted"] = {"an": "object"}
        with pytest.raises(pp.InputError, match="pickle"):
            cache.get("planted")


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_key_goes_to_a_custom_server_only_if_it_is_named(project, server, monkeypatch, provider):
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "the-providers-secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: secret")
    monkeypatch.setenv("OPENAI_ORG_ID", "secret-organisation")
    project.set(news(2), pool=ZERO_SHOT, voters=[server.model("a", provider)]).cli("run")
    assert "secret" not in str([dict(call.headers) for call in server.calls])

    (project.folder / ".env").write_text("LAB_KEY=my-lab-secret\n")
    server.intercept = lambda call: error(400, f"Odd request from {call.headers['authorization']}")
    said = project.set(voters=[server.model("b", provider, api_key_env="LAB_KEY")]).cli(
        "run", status=3
    )
    assert server.calls[-1].headers["authorization"] == "Bearer my-lab-secret"
    assert "Odd request" in said.output and "my-lab-secret" not in said.output
    stored = [path for path in project.folder.rglob("*") if path.is_file() and path.name != ".env"]
    assert not [path for path in stored if b"secret" in path.read_bytes()]


def test_a_missing_key_stops_the_run_before_any_voter_is_paid(project, server, monkeypatch):
    monkeypatch.delenv("MISTRAL_API_KEY", raising=False)
    monkeypatch.chdir(project.folder)
    project.set(news(5), pool=ZERO_SHOT, voters=[server.model("a"), server.model("b")])
    assert (
        "MISTRAL_API_KEY"
        in project.set(judge="mistral/mistral-large-4").cli("run", status=2).stderr
    )
    assert not server.calls


@pytest.mark.parametrize(
    "wrong",
    [{"api_key_env": "sk-pasted-secret"}, {"base_url": "http://a:secret@x"}, {"api_key": "secret"}],
)
def test_a_key_pasted_into_the_run_file_is_not_repeated(project, wrong):
    said = project.set(news(2), voters=[{"model": "openai/a", **wrong}]).cli("run", status=2).stderr
    assert "key" in said and "secret" not in said


def test_old_failures_do_not_stop_a_resumed_run(server, monkeypatch, tmp_path):
    server.intercept = lambda call: (
        completion(None, "content_filter") if "sport" in call.texts[0] else None
    )
    annotator = pp.Annotator(TASK, voters=[server.model("a")], output=tmp_path / "out")
    annotator.annotate(news(60).text)
    monkeypatch.setattr("poliprompt.llm.sender.FAILURES_IN_A_ROW", 10)
    assert annotator.annotate(news(63).text).summary.sources == {"voter": 42, "failed": 21}


def test_a_gateway_in_the_env_file_gets_the_key_beside_it(project, server, monkeypatch):
    (project.folder / ".env").write_text(
        f"OPENAI_API_KEY=gateway-key\nOPENAI_BASE_URL={server.url}"
    )
    project.set(news(2), pool=ZERO_SHOT, voters=["openai/gpt-6-luna"]).cli("run")
    assert server.calls[0].headers["authorization"] == "Bearer gateway-key"
