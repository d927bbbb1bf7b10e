"""Servers that bend the protocol. A quirk costs one probe, not the run."""

import asyncio
import contextlib
import json
import signal
import sys
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiohttp import web

import poliprompt as pp
from poliprompt.llm.limits import Pace
from poliprompt.llm.messages import Usage
from poliprompt.llm.model import Model
from poliprompt.llm.record import Record
from poliprompt.llm.sender import Sender
from tests.core.test_faults import PROVIDERS, TASK, ZERO_SHOT, started
from tests.project import news
from tests.server import completion, error

HAS = {
    "schema": lambda body: "response_format" in body,
    "logprobs": lambda body: "logprobs" in body,
    "temperature": lambda body: "temperature" in body,
    "effort": lambda body: "reasoning_effort" in body,
    "caching": lambda body: "prompt_cache_options" in body,
    "system": lambda body: body["messages"][0]["role"] == "system",
    "cap": lambda body: "max_completion_tokens" in body,
}


def annotate(server, texts, name="a", provider="openai", budget_usd=None, **model):
    voters = [server.model(name, provider, **model)]
    return pp.Annotator(TASK, voters=voters, budget_usd=budget_usd).annotate(texts)


def refusing(server, parts, status=400, words="No."):
    """Returns the requests that it lets pass."""
    passed = []

    def intercept(call):
        if any(HAS[part](call.body) for part in parts):
            return error(status, words)
        passed.append(call)
        return completion(json.dumps({"label": call.texts[-1].split()[1].strip(":")}))

    server.intercept = intercept
    return passed


@pytest.mark.parametrize(
    ("parts", "status", "words"),
    [
        *(([part], 400, "Ungültige Anfrage") for part in HAS),
        (["logprobs"], 403, "Forbidden"),
        (["schema"], 400, "The compiled grammar is too large"),
        (["system"], 500, "The template raised an exception"),
        (["logprobs", "system"], 422, "No."),
        (["effort", "temperature", "cap"], 400, "No."),
    ],
)
def test_what_a_server_refuses_is_found_in_any_words(server, capsys, parts, status, words):
    passed = refusing(server, parts, status, words)
    result = annotate(server, news(40).text, "gpt-6-luna")
    assert result.labels.label.tolist() == news(40).topic.tolist()
    assert not result.labels.shortened.any() and "refuses" in capsys.readouterr().err
    assert len(passed) <= (40 if len(parts) == 1 else 47)
    assert len(server.calls) < (60 if status < 500 else 200)
    for call in passed[-39:]:
        assert {part for part in HAS if not HAS[part](call.body)} == set(parts)
        assert "What is the topic?" in call.body["messages"][0]["content"]
    assert result.summary.usd_total == pytest.approx(server.usd())


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_folder_remembers_what_was_refused(project, server, provider):
    refusing(server, ["temperature"])
    voter = server.model("a", provider)
    project.set(news(3), pool=ZERO_SHOT, voters=[voter]).cli("run")
    server.calls.clear()
    project.set(news(5)).cli("run")
    assert len(server.calls) == 2
    record = Record(project.output / "state/record.sqlite")
    assert record.learnt(Model.named(voter).identity)["refused"] == ["temperature"]


@pytest.mark.parametrize("status", [400, 503])
def test_a_passing_fault_takes_no_part_away(server, status):
    said = "response_format json_schema failed"
    server.intercept = lambda call: error(status, said) if len(server.calls) == 1 else None
    assert annotate(server, news(9).text).complete
    assert len(server.calls) == 10 and all(call.schema for call in server.calls)


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(("key", "value"), [("temperature", 0.7), ("effort", "high")])
def test_a_setting_of_the_users_is_never_dropped(server, provider, key, value):
    refusing(server, [key])
    with pytest.raises(pp.InputError, match=f"does not take `{key}: {value}`"):
        annotate(server, news(9).text, provider=provider, **{key: value})


def test_nor_by_litellm(server):
    with pytest.raises(pp.InputError, match="effort: low"):
        annotate(server, ["tech"], "grok-4", "xai", effort="low")


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("flagged", ["story 0.", "story 1.", "sport"])
def test_a_moderated_text_fails_alone(project, server, provider, flagged):
    server.intercept = lambda call: (
        error(403, "Flagged") if flagged in "".join(call.texts) else None
    )
    project.set(table := news(12), pool=ZERO_SHOT, voters=[server.model("a", provider)])
    for _ in range(2):
        bills = len(server.billed)
        project.cli("run", status=3)
        assert (project.read().source == "failed").equals(
            table.text.str.contains(flagged, regex=False)
        )
    assert len(server.billed) == bills


def test_a_forbidden_key_stops_the_run(server):
    server.intercept = lambda call: error(403)
    with pytest.raises(pp.InputError, match="wants a key"):
        annotate(server, news(99).text)
    assert len(server.calls) < 12


def test_a_voter_that_rejects_everything_sends_nothing_to_the_judge(project, server):
    server.intercept = lambda call: error(400, "Odd") if call.model == "b" else None
    voters = [server.model("a"), server.model("b")]
    project.set(news(150), pool=ZERO_SHOT, voters=voters, judge=server.model("j"))
    assert "openai/b rejects every request" in project.cli("run", status=3).stderr
    assert not server.asked("j")
    server.intercept = lambda call: None
    assert project.json("run")["sources"] == {"consensus": 150}


def test_a_model_that_never_gives_a_label_stops_early(server):
    server.intercept = lambda call: completion("How can I help?")
    with pytest.raises(pp.Incomplete, match="How can I help"):
        annotate(server, news(500).text, concurrency=4)
    assert len(server.calls) < 100


def test_an_error_for_a_cut_reply(server):
    said = "Could not finish the message because max_tokens or model output limit was reached."
    server.intercept = lambda call: error(400, said) if call.cap < 100 else None
    assert annotate(server, news(3).text).labels.label.tolist() == news(3).topic.tolist()


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(
    "choices", [[None], "x", {"a": 1}, [{"message": "tech"}], [{"message": {"content": [1]}}]]
)
def test_a_malformed_reply_fails_its_row(server, provider, choices):
    body = {"choices": choices, "usage": {"prompt_tokens": 9, "completion_tokens": "?"}}
    server.intercept = lambda call: web.json_response(body) if "sport" in call.texts[0] else None
    labels = annotate(server, news(3).text, provider=provider).labels
    assert labels.source.tolist() == ["failed", "voter", "voter"]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_login_page_stops_the_run_and_costs_nothing(project, server, monkeypatch, provider):
    monkeypatch.setattr("poliprompt.llm.sender.FIRST_PATIENCE", 0.3)
    page = "<html><style>p {}</style><h1>Campus Wi-Fi</h1><p>Please log in</p></html>"
    server.intercept = lambda call: web.Response(text=page, content_type="text/html")
    project.set(news(50), pool=ZERO_SHOT, voters=[server.model("a", provider)], budget_usd=0.05)
    assert "Campus Wi-Fi Please log in" in project.cli("run", status=3).stderr
    server.intercept = lambda call: None
    assert project.json("run")["usd_total"] == pytest.approx(server.usd())


@pytest.mark.parametrize(
    "page",
    [
        {"text": ""},
        {"text": '{"error": "Log in"}'},
        {"text": '{"data": {}, "message": "Log in"}'},
        {"text": "Log in", "status": 511},
        {"status": 307, "headers": {"location": "/v1/chat/completions"}},
    ],
)
def test_so_do_other_replies_of_a_proxy(project, server, monkeypatch, page):
    monkeypatch.setattr("poliprompt.llm.sender.FIRST_PATIENCE", 0.3)
    server.gate = lambda request: web.Response(**page)
    project.set(news(50), pool=ZERO_SHOT, voters=[server.model("a")], budget_usd=0.02)
    assert "is not answering" in project.cli("run", status=3).stderr
    server.gate = lambda request: None
    assert project.json("run")["complete"]


def test_a_long_wait_is_explained_once(server, monkeypatch, capsys):
    monkeypatch.setattr("poliprompt.llm.sender.SILENCE", 0)
    server.intercept = lambda call: error(503, "Busy") if len(server.calls) < 3 else None
    assert annotate(server, ["tech"]).complete
    assert capsys.readouterr().err.count("Busy") == 1


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_timeout_covers_the_whole_reply(server, provider):
    async def newlines():
        for _ in range(600):
            yield b"\n"
            await asyncio.sleep(0.1)

    server.intercept = lambda call: web.Response(body=newlines()) if not server.calls[1:] else None
    result = annotate(server, ["tech"], provider=provider, timeout=2)
    assert result.complete and server.calls[1].time - server.calls[0].time < 50


@pytest.mark.parametrize("hidden", [[1500], [0, 0, 3000, 500]])
def test_tokens_beyond_the_cap_do_not_break_the_budget(server, hidden):
    def intercept(call):
        written = 5 + hidden[(len(server.calls) - 1) % len(hidden)]
        return server.answer(call) | {"usage": {"prompt_tokens": 99, "completion_tokens": written}}

    server.intercept, server.delay = intercept, 0.02
    result = annotate(server, news(200).text, price=4, budget_usd=0.05)
    assert 0.02 < server.usd(4) <= 0.05 and result.summary.sources["pending"]


def test_a_prompt_that_was_read_in_part_is_shortened_and_asked_again(server):
    def intercept(call):
        read = min(len(call.prompt) // 4 + 60, 2048)
        return server.answer(call) | {"usage": {"prompt_tokens": read, "completion_tokens": 5}}

    server.intercept = intercept
    labels = annotate(server, ["tech " + "word " * 9000, "on politics"]).labels
    assert labels.shortened.tolist() == [True, False] and len(server.calls) == 3
    long_task = pp.Task("Topic?", TASK.labels, instructions="word " * 9000)
    labels = pp.Annotator(long_task, voters=[server.model("a")]).annotate(["tech"]).labels
    assert "Raise its context length" in labels.error[0]


def test_a_wrong_address_and_a_missing_package_are_named(server, monkeypatch):
    with pytest.raises(pp.InputError, match="ends in /v1"):
        annotate(server, ["tech"], base_url=server.url.removesuffix("/v1"))
    for module in ("google.auth", "google.auth.credentials"):  # so no credentials are sought
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setenv("VERTEXAI_PROJECT", "project")
    with pytest.raises(pp.InputError, match=r"google\.auth"):
        annotate(server, ["tech"], "gemini-3.5-flash-lite", "vertex_ai")


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("Your prepayment credits are depleted.", "no credit"),
        ("Your project has exceeded its monthly spending cap.", "no credit"),
        ("Quota exceeded: GenerateRequestsPerDayPerProjectPerModel", "tomorrow"),
    ],
)
def test_a_429_that_waiting_cannot_mend(server, said, cause):
    server.intercept = lambda call: error(429, said)
    with pytest.raises(pp.InputError, match=cause):
        annotate(server, ["tech"])


def test_a_limit_per_day_is_not_read_as_per_minute(server):
    def headers(call):
        used = 995 + len(server.calls)
        counts = {"limit": 1000, "remaining": 1000 - used, "reset": f"{86.4 * used:.0f}s"}
        return {f"x-ratelimit-{name}-requests": str(value) for name, value in counts.items()}

    server.headers = headers
    with pytest.raises(pp.Incomplete, match=r"Run again in 2\d.\d h"):
        annotate(server, news(20).text)
    assert len(server.calls) == 5
    # Its limit per minute is in no header, and so is guessed from the refusals.
    pace, said = Pace(None, None), headers(server.calls.clear()) | {"retry-after": "0"}
    said["x-ratelimit-remaining-requests"] = "900"
    pace.succeeded(pace.take(1, 0), said, 0)
    for _ in range(6):
        pace.refused(pace.take(1, 1), said, 1, True, 0)
    pace.succeeded(pace.take(1, 2), said, 2)
    assert pace.wait(1, 2) > 0


def test_ollama_is_sent_the_context(monkeypatch):
    sent = {}

    class Ollama(BaseHTTPRequestHandler):
        def do_POST(self):
            sent[self.path] = json.loads(self.rfile.read(int(self.headers["content-length"])))
            reply = {"message": {"role": "assistant", "content": '{"label": "tech"}'}, "done": True}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Ollama) as ollama:
        threading.Thread(target=ollama.serve_forever, daemon=True).start()
        monkeypatch.setenv("OLLAMA_API_BASE", f"http://127.0.0.1:{ollama.server_port}")
        voter = {"model": "ollama_chat/a", "context": 9000, "price": {"input": 0}}
        assert pp.Annotator(TASK, voters=[voter]).annotate(["tech"]).complete
        ollama.shutdown()
    assert sent["/api/chat"]["options"]["num_ctx"] == 9000


def test_claude_thinks_only_where_it_must():
    def priced(name, **settings):
        annotator = pp.Annotator(TASK, voters=[{"model": name, **settings}], pool=0)
        return annotator.estimate(["tech"]).output_tokens

    haiku = "bedrock/anthropic.claude-haiku-4-5-20251001-v1:0"
    assert priced(haiku) < 20 < 300 < priced("anthropic/claude-opus-5-5")
    assert priced(haiku, effort="low") > 300
    assert Model.named(haiku).sent("low") == {"temperature": 0}


@pytest.mark.parametrize(
    ("name", "start", "factor"),
    [
        ("anthropic/claude-haiku-5-5", 100_000, 5),
        ("openai/gpt-6-luna", 272_000, 2),
        ("dashscope/qwen-flash", 256_000, 5),
    ],
)
def test_a_long_prompt_is_booked_at_its_tier(name, start, factor):
    model = Model.named(name)
    below, above = (model.usd(Usage(tokens)) for tokens in (start, start + 1))
    assert above == pytest.approx(factor * below, rel=1e-4)


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_waits_for_what_is_paid_for(project, server, presses):
    waiting = []

    async def until_interrupted(call):
        while len(server.calls) > 20 and not waiting:
            await asyncio.sleep(0.01)

    server.intercept = until_interrupted
    project.set(news(100), pool=ZERO_SHOT, voters=[server.model("a")], concurrency=8)
    process = started(project, server, 28)
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    assert "Waiting a moment" in process.stderr.readline()
    if presses == 2:
        process.send_signal(signal.SIGINT)
        process.wait()
    waiting.append(True)
    assert "Traceback" not in process.communicate()[1] and process.returncode == 3
    if presses == 1:
        assert Counter(project.read().source) == {"voter": 28, "pending": 72}
        assert project.json("run")["usd_total"] == pytest.approx(server.usd())
        assert len(server.calls) == 100


def test_cached_answers_bring_what_their_server_refused(project, server):
    refusing(server, ["temperature"])
    project.set(news(3), pool=ZERO_SHOT, voters=[server.model("a")]).cli("run")
    server.calls.clear()
    project.set(output="other").cli("run")
    [voter] = json.loads((project.folder / "other/manifest.json").read_text())["voters"].values()
    assert (voter["sent"], voter["refused"], server.calls) == ({}, ["temperature"], [])


@pytest.mark.parametrize("output", ["out", "other"])
def test_nor_is_a_setting_that_is_added_after_its_refusal(project, server, output):
    refusing(server, ["temperature"])
    project.set(news(3), pool=ZERO_SHOT, voters=[server.model("a")]).cli("run")
    project.set(voters=[server.model("a", temperature=0)], output=output)
    assert "does not take `temperature: 0" in project.cli("run", status=2).stderr


@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_error_that_quotes_its_text_fails_only_that_row(server, provider):
    texts = ["tech: a spending cap", "tech: an invalid model", "on politics"]
    server.intercept = lambda call: (
        error(403, f"Flagged: {call.texts[0]}") if "tech" in call.texts[0] else None
    )
    labels = annotate(server, texts, provider=provider).labels
    assert labels.source.tolist() == ["failed", "failed", "voter"]
    assert "no credit" not in labels.error[0]


@pytest.mark.parametrize("flagged", ["no text", "sport"])
def test_a_part_that_only_single_texts_have_is_probed_after_packs(server, flagged):
    def intercept(call):
        if "logprobs" in call.body or flagged in "".join(call.texts):
            return error(400)

    server.intercept, table = intercept, news(61)
    annotator = pp.Annotator(TASK, voters=[server.model("a")], pack=10, concurrency=1)
    failed = annotator.annotate(table.text).labels.source == "failed"
    assert failed.tolist() == (table.topic == flagged).tolist()


def test_a_text_that_crashes_the_server_spares_its_pack(server, monkeypatch):
    monkeypatch.setattr("poliprompt.llm.limits.LONGEST_BACKOFF", 0.01)
    server.intercept = lambda call: error(500) if "story 7." in "".join(call.texts) else None
    labels = pp.Annotator(TASK, voters=[server.model("a")], pack=10).annotate(news(20).text).labels
    assert labels.index[labels.source == "failed"].tolist() == [7]


def test_a_thrifty_tokenizer_is_not_taken_for_a_prompt_read_in_part(server):
    texts = ["tech " + "መንግሥት አዲስ " * 400, "politics " + "መንግሥት አዲስ " * 500]
    labels = annotate(server, texts).labels
    assert not labels.shortened.any() and labels.label.tolist() == ["tech", "politics"]


def test_tokens_that_are_reported_apart_are_booked(server):
    usage = {"prompt_tokens": 20, "prompt_tokens_details": {"cached_tokens": 3000}}
    usage |= {"completion_tokens": 5, "completion_tokens_details": {"reasoning_tokens": 700}}
    server.intercept = lambda call: server.answer(call) | {"usage": usage}
    result = annotate(server, ["tech " + "word " * 3000])
    assert result.summary.usd == pytest.approx(3725e-6) and not result.labels.shortened[0]


def test_a_prompt_for_rules_keeps_its_instruction_when_it_is_cut(server):
    server.intercept = lambda call: error(400, "Too long") if len(call.prompt) > 3000 else None
    annotator = pp.Annotator(TASK, voters=[server.model("a")], shots=0)
    assert annotator.fit(["tech " * 800, "sport"], ["tech", "sport"]).rules
    [cut] = [call.prompt for call in server.calls if "[...]" in call.prompt]
    assert "coded this text as: tech\nExplain" in cut


def test_a_slow_server_that_ignores_a_low_cap_keeps_the_budget(server, monkeypatch):
    monkeypatch.setattr("poliprompt.llm.lane.HEAD_START", 0)
    server.hidden_tokens, server.delay = 1500, 0.05
    annotate(server, news(200).text, budget_usd=0.02, max_tokens=100)
    assert 0.01 < server.usd() <= 0.02


def test_an_annotator_works_on_after_a_second_ctrl_c(server, monkeypatch):
    def interrupt(*given):
        if server.calls:
            raise KeyboardInterrupt

    server.delay, annotator = 2, pp.Annotator(TASK, voters=[server.model("a")])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("poliprompt.llm.sender.Sender.raise_if_halted", interrupt)
        patch.setattr("poliprompt.llm.sender.note", interrupt)
        annotator.annotate(news(3).text)
    server.delay = 0
    assert annotator.annotate(news(3).text).complete


def test_leaving_at_once_keeps_the_replies_that_wait_to_be_stored(server, monkeypatch):
    replied, all_came, closing = Sender._replied, asyncio.Barrier(8), []

    async def at_the_last_moment(sender, *given):
        if await all_came.wait() == 0:
            sender._halt = KeyboardInterrupt()
            closing.append(asyncio.create_task(sender._close()))
        return await replied(sender, *given)

    monkeypatch.setattr("poliprompt.llm.lane.HEAD_START", 0)
    monkeypatch.setattr("poliprompt.llm.sender.TOGETHER", 1)
    with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt):
        patch.setattr(Sender, "_replied", at_the_last_moment)
        annotate(server, news(8).text)
    assert annotate(server, news(8).text).complete and len(server.calls) == 8
