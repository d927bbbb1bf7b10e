"""The page's routes, and who may use them."""

import secrets
from typing import Any

from flask import Flask, Response, abort, request

from poliprompt.data.sheets import CELL_CHARACTERS, Overtaken
from poliprompt.errors import PoliPromptError
from poliprompt.web.served_sheets import CodebookChanged, ServedSheets
from poliprompt.web.try_routes import try_routes

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_SCRIPT = "text/javascript"


def create_app(desk: ServedSheets, token: str, run_file: str) -> Flask:
    """Every address starts with the token, so that other users of this computer can't read it."""
    app = Flask(__name__, static_url_path=f"/{token}/static")
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=1 << 20)

    @app.before_request
    def guard() -> None:
        own_origin = f"http://{request.host}"  # which also refuses a Host that is not trusted
        given = request.path.split("/")[1]
        if not secrets.compare_digest(given.encode(), token.encode()):
            abort(403, "Open the link that `poliprompt label` printed.")
        if request.headers.get("Origin", own_origin) != own_origin:
            abort(403, "Other sites may not use this page.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        if request.path.endswith(".js") and response.status_code == 200:
            response.mimetype = _SCRIPT  # Windows' registry may say text/plain
        return response

    @app.errorhandler(PoliPromptError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 409 if isinstance(error, CodebookChanged) else 400

    @app.errorhandler(Overtaken)
    def show_decision(error: Overtaken) -> tuple[dict[str, str], int]:
        made = f"Another tab or program has made this text “{error.now or 'uncoded'}”."
        return {"error": f"{made} To change that, choose again."}, 409

    @app.get(f"/{token}/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get(f"/{token}/stamp")
    def stamp() -> dict[str, str]:
        return {"stamp": desk.stamp()}

    @app.get(f"/{token}/sheets")
    def overview() -> dict[str, Any]:
        return desk.overview(_coder()) | {"run_file": run_file}

    @app.get(f"/{token}/sheets/<name>")
    def rows(name: str) -> dict[str, Any]:
        return desk.rows(name, _coder(), "settle" in request.args)

    @app.put(f"/{token}/sheets/<name>/<key>/<any(code, note, undo):field>")
    def save(name: str, key: str, field: str) -> dict[str, Any]:
        if not isinstance(value := request.get_json(), str) or len(value) > CELL_CHARACTERS:
            abort(400, f"Send a string of up to {CELL_CHARACTERS:,} characters.")
        variable, was = request.args.get("variable", ""), request.args.get("was")
        if field == "note":
            desk.add_note(name, _writer(), key, value)
        elif field == "undo":
            desk.undo(name, variable, _writer(), key, value)
        else:
            desk.require_codebook(request.args.get("codebook"))
            return {"code": desk.decide(name, variable, _writer(), key, value, was)}
        return {}

    @app.put(f"/{token}/sheets/<name>/<any(claim, confirm):step>")
    def save_all(name: str, step: str) -> dict[str, int]:
        desk.require_codebook(request.args.get("codebook"))
        return {"count": (desk.claim if step == "claim" else desk.confirm)(name, _writer())}

    app.register_blueprint(try_routes(desk), url_prefix=f"/{token}")
    return app


def _coder() -> str:
    return request.args.get("coder", "").strip()


def _writer() -> str:
    """Whoever settles a text, the decision goes into the column without a name."""
    return "" if "settle" in request.args else _coder()
