"""A template as a reply, in the visitor's language and theme."""

from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from ragvet.cases.times import DAY
from ragvet.report.html.environment import environment

_CHOICES = {"lang": ("en", "ko"), "theme": ("auto", "light", "dark")}
_YEAR = 365 * DAY


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    """`?lang=` and `?theme=` choose on any page, and are remembered."""
    defaults = {"lang": "ko" if request.headers.get("accept-language", "").startswith("ko") else "en", "theme": "auto"}
    chosen = {
        name: next(
            v
            for v in (request.query_params.get(name), request.cookies.get(f"ragvet_{name}"), defaults[name])
            if v in allowed
        )
        for name, allowed in _CHOICES.items()
    }

    def here(**changes: object) -> str:
        kept = {name: value for name, value in request.query_params.items() if name not in _CHOICES}
        return "?" + urlencode({name: value for name, value in (kept | changes).items() if value is not None})

    state, section = request.state, request.scope["path"].split("/")[1] or "runs"
    page = {"here": here, "section": section, "caller": state.caller, "csrf": state.csrf, "theme": chosen["theme"]}
    response = HTMLResponse(environment(chosen["lang"]).get_template(template).render(page | values), status)
    remembered = {name: value for name, value in chosen.items() if name in request.query_params}
    for name, value in (remembered | {"csrf": state.csrf}).items():
        set_cookie(request, response, f"ragvet_{name}", value)
    return response


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int = _YEAR) -> None:
    response.set_cookie(name, value, seconds, httponly=True, samesite="lax", secure=request.scope["scheme"] == "https")


def go_to(path: str, **query: object) -> Response:
    return RedirectResponse(f"{path}?{urlencode(query)}" if query else path, 303)
