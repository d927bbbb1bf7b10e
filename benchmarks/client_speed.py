"""The request path against a loopback server in its own process.

python -m benchmarks.client_speed speed [--peer PYTHON]   # PYTHON has DSPy and pandas
python -m benchmarks.client_speed libraries
python -m benchmarks.client_speed limits
python -m benchmarks.client_speed faults
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from tests.project import TOPICS, Project, news
from tests.server import Server, completion, error

FLYING = 256
DELAY = 0.2
DSPY = """
import asyncio, os, sys, typing
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
import dspy, pandas
url, data, out = sys.argv[1:]
lm = dspy.LM("openai/a", api_base=url, api_key="none", model_type="chat")
dspy.configure(lm=lm, adapter=dspy.JSONAdapter(), disable_history=True)
class Topic(dspy.Signature):
    '''What is the topic?'''
    text: str = dspy.InputField()
    label: typing.Literal["sport", "politics", "tech"] = dspy.OutputField()
table = pandas.read_csv(data)
predict, room = dspy.Predict(Topic), asyncio.Semaphore(256)
async def one(text):
    async with room:
        return (await predict.acall(text=text)).label
async def every():
    return await asyncio.gather(*map(one, table.text))
table.assign(label=asyncio.run(every())).to_csv(out)
"""


def _serve(prepare: Callable[[Server], None], pipe: Any) -> None:
    with Server(DELAY, keep_calls=False) as server:
        server.served = []
        prepare(server)
        pipe.send(server.url)
        pipe.recv()
        pipe.send(server.served)


@contextmanager
def served(prepare: Callable[[Server], None]) -> Iterator[tuple[Server, Project]]:
    """Yields a handle that names models on the server, and holds its `served` log afterwards."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=_serve, args=(prepare, theirs), daemon=True)
    process.start()
    handle = Server()
    handle.url = ours.recv()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["POLIPROMPT_CACHE_DIR"] = os.environ["DSPY_CACHEDIR"] = f"{folder}/cache"
        yield handle, Project(Path(folder)).set(pool={"size": 0}, concurrency=FLYING, budget_usd=99)
    ours.send("stop")
    handle.served = ours.recv()
    process.join()


def timed(*command: object) -> tuple[float, float]:
    """Wall and CPU seconds."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, sum(after[:2]) - sum(before[:2])


def run(project: Project) -> tuple[float, float]:
    return timed(sys.executable, "-m", "poliprompt", "run", project.file)


def report(name: str, rows: int, seconds: tuple[float, float]) -> None:
    print(f"{name:34}{seconds[0]:7.2f} s{rows / seconds[0]:8.0f} rows/s   CPU {seconds[1]:.1f} s")


def answer_any_client(requests: Any) -> Callable[[Server], None]:
    """Every client gets the topic that its text names, as JSON. `requests` counts the calls."""

    def intercept(call: Any) -> Any:
        requests.value += 1
        return completion(json.dumps({"label": re.search(r"In (\w+):", call.prompt)[1]}))

    return lambda server: setattr(server, "intercept", intercept)


@contextmanager
def sending(expected: int, requests: Any) -> Iterator[None]:
    """A time means nothing unless both sides did the same work."""
    before = requests.value
    yield
    if (sent := requests.value - before) != expected:
        raise SystemExit(f"{sent:,} requests were sent, not {expected:,}.")


def check_labels(path: Path, rows: int) -> None:
    if pd.read_csv(path).label.tolist() != news(rows).topic.tolist():
        raise SystemExit(f"{path.name} holds wrong labels.")


def speed(rows: int, peer: str | None) -> None:
    requests = multiprocessing.RawValue("i")
    with served(answer_any_client(requests)) as (server, project):
        project.set(news(rows), voters=[server.model("a")])
        ours, theirs = [], []
        for name, output, sent in [
            ("PoliPrompt", "first", rows),
            ("  again", "first", 0),
            ("  from the cache, in a new folder", "second", 0),
        ]:
            with sending(sent, requests):
                ours.append(run(project.set(output=output)))
            check_labels(project.folder / output / "labels.csv", rows)
            report(name, rows, ours[-1])
        if not peer:
            return
        for name, sent in [("DSPy", rows), ("  again", 0)]:
            data, labels = project.folder / "data.csv", project.folder / f"dspy-{sent}.csv"
            with sending(sent, requests):
                theirs.append(timed(peer, "-c", DSPY, server.url, data, labels))
            check_labels(labels, rows)
            report(name, rows, theirs[-1])
        ratios = (t[0] / o[0] for t, o in zip([*theirs, theirs[1]], ours, strict=True))
        print("Times as fast:", ", ".join(f"{ratio:.1f}" for ratio in ratios))


def bare(provider: str, url: str, rows: int) -> None:
    """The library's own limit: the same requests, with nothing stored, counted or read."""
    import poliprompt as pp
    from poliprompt.llm.jobs import Question
    from poliprompt.llm.model import Model
    from poliprompt.llm.providers import connect
    from poliprompt.prompts import Prompts
    from poliprompt.voting.briefing import Briefing
    from poliprompt.voting.llm import LLMVoter

    model = Model.named({"model": f"{provider}/a", "base_url": url})
    voter = LLMVoter(model, Briefing(pp.Task("What is the topic?", TOPICS), Prompts()))
    request, left = (
        voter.request([Question("", "In tech: a text.")], None, False),
        iter(range(rows)),
    )

    async def send_all() -> None:
        adapter = connect(model)

        async def work() -> None:
            for _ in left:
                await adapter.send(request)

        await asyncio.gather(*(work() for _ in range(FLYING)))
        await adapter.close()

    asyncio.run(send_all())


def libraries(rows: int, peer: str | None) -> None:
    for provider in ("openai", "mistral", "hosted_vllm"):
        requests = multiprocessing.RawValue("i")
        with served(answer_any_client(requests)) as (server, project):
            project.set(news(rows), voters=[server.model("a", provider)])
            with sending(rows, requests):
                report(provider, rows, run(project))
            check_labels(project.output / "labels.csv", rows)
            script = f"from {__spec__.name} import bare; bare({provider!r}, {server.url!r}, {rows})"
            with sending(rows, requests):
                report("  a bare loop over its library", rows, timed(sys.executable, "-c", script))


def limited(
    requests: float, tokens: float, burst: float, headers: bool
) -> Callable[[Server], None]:
    """Token buckets that refill by these amounts a second, and hold `burst` seconds' worth."""

    def prepare(server: Server) -> None:
        rates = {"requests": requests, "tokens": tokens}
        levels, last = {name: rate * burst for name, rate in rates.items()}, [time.monotonic()]

        def said(call: Any) -> dict[str, str]:
            return {
                f"x-ratelimit-{part}-{name}": value
                for name, rate in rates.items()
                for part, value in [
                    ("limit", f"{60 * rate:.0f}"),
                    ("remaining", f"{int(levels[name])}"),
                    ("reset", f"{burst - levels[name] / rate:.3f}s"),
                ]
                if headers
            }

        def intercept(call: Any) -> Any:
            costs = {
                "requests": 1,
                "tokens": len(json.dumps(call.body["messages"])) // 4 + call.cap,
            }
            for name, rate in rates.items():
                levels[name] = min(rate * burst, levels[name] + rate * (call.time - last[0]))
            last[0] = call.time
            if any(levels[name] < costs[name] for name in rates):
                server.served.append((call.time, 0))
                return error(429, "Rate limit reached", said(call))
            for name in rates:
                levels[name] -= costs[name]
            server.served.append((call.time, max(costs[name] / rates[name] for name in rates)))

        server.intercept, server.headers = intercept, said

    return prepare


def limits(rows: int, peer: str | None) -> None:
    cases = {
        "50 requests/s, headers": (50, 1e9, 1, True),
        "6,000 tokens/s, headers": (1e6, 6000, 1, True),
        "50 requests/s, 10 s burst, headers": (50, 1e9, 10, True),
        "50 requests/s, only 429s": (50, 1e9, 1, False),
    }
    for name, case in cases.items():
        with served(limited(*case)) as (server, project):
            run(project.set(news(1500), voters=[server.model("a")]))
        steady = [(at, used) for at, used in server.served if at > server.served[0][0] + 3]
        share = sum(used for _, used in steady) / (steady[-1][0] - steady[0][0])
        refused = sum(not used for _, used in steady) / len(steady)
        print(f"{name:38}{share:.1%} of the limit after 3 s, {refused:.1%} refused")


def faulty(server: Server) -> None:
    luck = random.Random(0)
    kinds = [
        lambda: error(429, headers={"retry-after": "1"}),
        lambda: error(500),
        lambda: completion("It could be sport or tech."),
        lambda: completion('{"label": "spo', "length"),
        lambda: None,
    ]
    server.intercept = lambda call: luck.choices(kinds, [5, 2, 3, 2, 88])[0]()


def faults(rows: int, peer: str | None) -> None:
    with served(faulty) as (server, project):
        project.set(news(rows), voters=[server.model("a")])
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "poliprompt", "run", project.file], check=False)
        print(f"{time.perf_counter() - start:.1f} s")
        labels = project.read().label
        wrong = (labels != "") & (labels != news(rows).topic)
        print(f"{wrong.sum()} wrong and {(labels == '').sum()} missing of {rows}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, libraries, limits, faults)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--rows", type=int, default=6000)
    parser.add_argument("--peer")
    arguments = parser.parse_args()
    parts[arguments.part](arguments.rows, arguments.peer)
