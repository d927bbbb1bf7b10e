"""All other providers, through LiteLLM."""

import os

from poliprompt.errors import InputError
from poliprompt.models.keys import find_key
from poliprompt.models.messages import Reply, Request
from poliprompt.models.model import Model
from poliprompt.models.providers import wire
from poliprompt.models.tokens import cacheable_tokens

# Without these, importing LiteLLM downloads files and loads every variable in `.env`.
os.environ.update(
    LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION"
)
import litellm
import openai

litellm.suppress_debug_info = True


class Adapter(wire.Wire):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        try:
            litellm.get_llm_provider(model.name, api_base=model.url)
        except litellm.BadRequestError:
            raise InputError(
                f"{model.name}: LiteLLM knows no provider called {model.provider!r}. For an "
                "OpenAI-compatible server, write {model: openai/NAME, base_url: ...}."
            ) from None
        key = model.key()
        if not key:
            missing = litellm.validate_environment(model.name)["missing_keys"]
            for variable in [name for name in missing if name.endswith("API_KEY")][:1]:
                key = find_key(variable, model.settings.folder)
                if not key:
                    raise model.lacks_key(variable)
        self._connection = {
            "model": model.name,
            "api_key": key,
            "api_base": model.url,
            "timeout": model.settings.timeout,
            "max_retries": 0,
            "drop_params": True,
        }

    async def send(self, request: Request) -> Reply:
        price = self.model.price
        marked = price and price.writes_cost_extra and cacheable_tokens(request)
        body = self.body(request, {"cache_control": {"type": "ephemeral"}} if marked else None)
        try:
            if request.embed:
                response = await litellm.aembedding(input=list(request.turns), **self._connection)
            else:
                response = await litellm.acompletion(**body | self._connection)
        except openai.OpenAIError as error:
            lost = wire.lost_connection(error)
            if lost.kind == "unreachable" or isinstance(error, openai.APIConnectionError):
                raise lost from None
            headers = getattr(error, "litellm_response_headers", None) or {}
            said = f"{error} {getattr(error, 'body', None) or ''}"
            raise self.failure(getattr(error, "status_code", 500), said, headers, body) from None
        headers = response._hidden_params.get("additional_headers") or {}
        return wire.read_reply(
            response.model_dump(warnings=False),
            {name.removeprefix("llm_provider-"): str(value) for name, value in headers.items()},
        )

    async def close(self) -> None:
        await litellm.close_litellm_async_clients()
