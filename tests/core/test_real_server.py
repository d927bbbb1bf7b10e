"""All the stages against a real model. This checks the protocol, not that model's accuracy."""

import json
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest

from tests.project import TOPICS, news

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def served(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", MODEL]
    log = tmp_path / "server.log"
    with log.open("w") as output:
        options = [
            "--host",
            "127.0.0.1",
            "--port",
            str(port),
            "--device",
            "cpu",
            "--dtype",
            "float32",
        ]
        process = subprocess.Popen([*command, *options], stdout=output, stderr=output)
    try:
        for _ in range(600):
            assert process.poll() is None, log.read_text()
            try:
                urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
                break
            except OSError:
                time.sleep(0.5)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


def test_every_stage_against_a_served_model(project, served):
    model = {"model": f"openai/{MODEL}", "base_url": served, "max_tokens": 40, "concurrency": 1}
    project.set(
        news(3), gold="topic", pool={"size": 2, "reducer": "none"}, shots=1,
        voters=[model, "local/embedding"], judge=model,
    )  # fmt: skip
    finished = subprocess.run(
        [sys.executable, "-m", "poliprompt", "run", project.file, "--json"],
        capture_output=True,
        text=True,
    )
    summary, labels = json.loads(finished.stdout or "null"), project.read()
    assert finished.returncode == (0 if summary["complete"] else 3), finished.stderr
    assert (project.output / "rules.txt").read_text().strip()
    usage = {line["purpose"]: line for line in summary["usage"]}
    assert set(usage) == {"rules", "votes", "reasons", "judge"}
    assert all(line["output"] > 0 and MODEL in line["returned_model"] for line in usage.values())
    assert "HTTP" not in "".join(labels.error)
    assert labels[f"openai/{MODEL}"].isin(TOPICS).any()
    assert labels.label[labels.source != "failed"].isin(TOPICS).all()
