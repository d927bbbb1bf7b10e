import os
import socket

import pytest
from hypothesis import settings

from tests.project import Project
from tests.server import Server

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")

MODEL_HUB = ("huggingface.co", "hf.co")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("POLIPROMPT_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture(autouse=True, scope="session")
def no_hosted_models():
    """Tests may look up this machine and the model hub, and no other host."""
    look_up = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        name = host.decode() if isinstance(host, bytes) else host or "localhost"
        local = name in ("localhost", "::1", socket.gethostname()) or name.startswith("127.")
        if not local and not name.endswith(MODEL_HUB):
            raise OSError(f"Tests may not reach {name}")
        return look_up(host, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.endswith(("_API_KEY", "_BASE_URL"))]:
            patch.delenv(name)  # so that no command that a test starts can spend money either
        patch.setattr(socket, "getaddrinfo", guarded)
        yield


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
