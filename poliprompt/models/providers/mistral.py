"""Mistral, through its SDK."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import httpx2
from mistralai.client import Mistral, errors
from openai import DefaultAioHttpClient

from poliprompt.hashing import text_key
from poliprompt.models.messages import Reply, Request
from poliprompt.models.model import Model
from poliprompt.models.providers import wire

# The SDK returns no headers, and discards a paid reply that lacks a field. So each task keeps
# the response that it last received.
_response: ContextVar[httpx2.Response] = ContextVar("response")


async def _keep(response: httpx2.Response) -> None:
    _response.set(response)


class Adapter(wire.Wire):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.cap_names = ["max_tokens"]
        self._http = DefaultAioHttpClient(  # several times as quick as the SDK's own transport
            limits=httpx2.Limits(max_connections=0), event_hooks={"response": [_keep]}
        )
        self._client = Mistral(
            api_key=model.key(),
            server_url=model.url and model.url.removesuffix("/v1"),
            async_client=self._http,
            timeout_ms=int(model.settings.timeout * 1000),
        )

    def _chat(self, request: Request) -> dict[str, Any]:
        body = self.body(request)
        if body.get("temperature") == 0:
            body["top_p"] = 1
        if "prompt_cache_key" not in self.refused:
            body["prompt_cache_key"] = text_key(request.system)
        return body

    @contextmanager
    def _classified(self, sent: Iterable[str] = ()) -> Iterator[None]:
        try:
            yield
        except errors.MistralError as error:
            if error.status_code >= 300 or not sent:
                raise self.failure(error.status_code, error.body, error.headers, sent) from None
        except (httpx2.TransportError, errors.NoResponseError) as error:
            raise wire.lost_connection(error) from None

    async def send(self, request: Request) -> Reply:
        body = {"model": self.model.remote_name} if request.embed else self._chat(request)
        with self._classified(body):
            if request.embed:
                await self._client.embeddings.create_async(inputs=list(request.turns), **body)
            else:
                await self._client.chat.complete_async(**body)
        response = _response.get()
        return self.reply(response.content, response.headers)

    async def start_batch(self, name: str, requests: Mapping[str, Request]) -> str:
        lines = wire.to_lines(
            {"custom_id": key, "body": self._chat(request)} for key, request in requests.items()
        )
        with self._classified():
            file = await self._client.files.upload_async(
                file={"file_name": f"{name}.jsonl", "content": lines}, purpose="batch"
            )
            job = await self._client.batch.jobs.create_async(
                input_files=[file.id],
                model=self.model.remote_name,
                endpoint="/v1/chat/completions",
                metadata={"poliprompt": name},
            )
        return job.id

    async def find_batch(self, name: str) -> str | None:
        with self._classified():
            jobs = await self._client.batch.jobs.list_async(metadata={"poliprompt": name})
        ours = [job for job in jobs.data or [] if (job.metadata or {}).get("poliprompt") == name]
        return ours[0].id if ours else None

    async def batch_results(self, remote_id: str) -> tuple[list[dict[str, Any]], str] | None:
        with self._classified():
            job = await self._client.batch.jobs.get_async(job_id=remote_id)
            if job.status not in ("SUCCESS", "FAILED", "TIMEOUT_EXCEEDED", "CANCELLED"):
                return None
            lines = []
            for file in (job.output_file, job.error_file):
                if isinstance(file, str) and file:
                    download = await self._client.files.download_async(file_id=file)
                    lines += wire.from_lines(await download.aread())
        return lines, " ".join(error.message for error in job.errors[:1])

    async def close(self) -> None:
        await self._http.aclose()
