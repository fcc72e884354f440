"""The data behind the inspector's pages. It is no stable API, so the OpenAPI document leaves it out."""

from fastapi import APIRouter
from starlette.responses import Response

from precompact_console.inspection import Inspector
from precompact_console.server import requests
from precompact_console.server.answers import answer
from precompact_console.server.routing import Here
from precompact_store.urls import is_embedded
from precompact_worker.fleet import fleet_status

router = APIRouter(prefix="/inspector", include_in_schema=False)


class Browse(requests.Body):
    offset: requests.Count = 0
    flagged: bool = False
    containing: str = ""


class NumberedSwap(requests.Target):
    number: requests.Positive


class MessagePage(requests.Recall):
    offset: requests.Count = 0


def _inspector(here: Here) -> Inspector:
    return Inspector(here.log, redact=here.settings.redact)


@router.post("/conversations")
def conversations(body: Browse, here: Here) -> Response:
    return answer(_inspector(here).browse(body.offset, flagged=body.flagged, containing=body.containing))


@router.post("/overview")
def overview(body: requests.Target, here: Here) -> Response:
    return answer(_inspector(here).overview(body.conversation, body.agent))


@router.post("/swap")
def swap(body: NumberedSwap, here: Here) -> Response:
    return answer(_inspector(here).diff(body.conversation, body.agent, body.number))


@router.post("/facts")
def facts(body: requests.Target, here: Here) -> Response:
    return answer(_inspector(here).facts(body.conversation, body.agent))


@router.post("/rejections")
def rejections(body: requests.Target, here: Here) -> Response:
    return answer(_inspector(here).rejections(body.conversation))


@router.post("/handoffs")
def handoffs(body: requests.Target, here: Here) -> Response:
    return answer(_inspector(here).handoffs(body.conversation))


@router.post("/message")
def message(body: MessagePage, here: Here) -> Response:
    return answer(_inspector(here).message(body.conversation, body.agent, body.pointer, body.offset))


@router.post("/fleet")
def fleet(here: Here) -> Response:
    return answer({"status": fleet_status(here.log.backend), "embedded": is_embedded(here.settings.url)})
