"""Raising alerts, and delivering them from the outbox as Standard Webhooks and to Slack."""

import asyncio
import base64
import binascii
import hmac
import html
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic_core import from_json, to_json

from ragvet.cases.times import DAY
from ragvet.errors import InputError
from ragvet.hashing import digest
from ragvet.store.alerts import Delivery, add_deliveries, latest_deliveries, save_delivery, take_due
from ragvet.store.database import Database
from ragvet.store.marks import read_mark, write_mark

CHANNELS = ("webhook", "slack")
_TIMEOUT = 15
_PAUSES = (1, 5, 30, 120, 600, 1800, 3600, 7200, 14_400, 28_800, 43_200)
_TOO_OLD = DAY


@dataclass(frozen=True, repr=False)
class Receiver:
    """Addresses and keys are secrets, so they come from the environment, and reach neither the store nor a log."""

    channel: str
    url: str
    key: bytes = b""


def find_receivers() -> list[Receiver]:
    found = []
    for channel in CHANNELS:
        variable = f"RAGVET_{channel.upper()}_URL"
        if url := os.getenv(variable, "").strip():
            if not url.startswith(("http://", "https://")):
                raise InputError(f"{variable} must begin with https://.")
            found.append(Receiver(channel, url, _signing_key() if channel == "webhook" else b""))
    return found


def raise_alert(
    database: Database, occasion: object, kind: str, summary: str, reasons: Sequence[str], details: Mapping[str, object]
) -> None:
    """This only writes to the store, so nothing waits for delivery. One occasion makes one alert."""
    now = time.time()
    data = {"summary": summary, "reasons": reasons, **details}
    body = to_json({"type": kind, "timestamp": datetime.fromtimestamp(now, UTC), "data": data}).decode()
    add_deliveries(database, (Delivery(f"msg_{digest(occasion)}", c, now, now, 0, None, body) for c in CHANNELS))


def list_alerts(database: Database, count: int = 50) -> list[dict[str, Any]]:
    """Newest first, each with how its delivery went."""
    alerts: dict[str, dict[str, Any]] = {}
    for one in latest_deliveries(database, count * len(CHANNELS)):
        alert = alerts.setdefault(one.id, from_json(one.body) | {"time": one.time, "delivery": {}})
        alert["delivery"] |= {one.channel: one.outcome} if one.outcome else {}
    return list(alerts.values())


def deliver(database: Database, receiver: Receiver) -> bool:
    """Try one alert, if any is due. It may arrive twice, with the same id, if this process dies meanwhile."""
    if not (one := take_due(database, receiver.channel, time.time(), 2 * _TIMEOUT)):
        return False
    gone = f"gone:{digest(receiver.url)}"
    if read_mark(database, gone) or (not one.attempts and time.time() - one.time > _TOO_OLD):
        save_delivery(database, one._replace(due=None, outcome="not sent"))
        return True
    status, outcome = asyncio.run(_post(receiver, one))
    if status == 410:
        write_mark(database, gone, True)
    again = not 200 <= status < 300 and status != 410 and one.attempts < len(_PAUSES)
    due = time.time() + _PAUSES[one.attempts] if again else None
    save_delivery(database, one._replace(due=due, attempts=one.attempts + 1, outcome=outcome))
    return True


async def _post(receiver: Receiver, delivery: Delivery) -> tuple[int, str]:
    import aiohttp

    body, headers = delivery.body.encode(), {"Content-Type": "application/json"}
    if receiver.channel == "slack":
        data = from_json(body)["data"]
        text = "\n".join([data["summary"], *data["reasons"]])[:2500]
        body = to_json({"text": html.escape(text, quote=False), "mrkdwn": False, "unfurl_links": False})
    else:
        stamp = str(int(time.time()))
        signature = base64.b64encode(hmac.digest(receiver.key, f"{delivery.id}.{stamp}.".encode() + body, "sha256"))
        headers |= {
            "webhook-id": delivery.id,
            "webhook-timestamp": stamp,
            "webhook-signature": f"v1,{signature.decode()}",
        }
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_TIMEOUT), trust_env=True) as session,
            session.post(receiver.url, data=body, headers=headers, allow_redirects=False) as response,
        ):
            return response.status, "delivered" if 200 <= response.status < 300 else f"answered {response.status}"
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        return 0, type(error).__name__


def _signing_key() -> bytes:
    try:
        key = base64.b64decode(os.getenv("RAGVET_WEBHOOK_SECRET", "").strip().removeprefix("whsec_"), validate=True)
    except (binascii.Error, ValueError):
        key = b""
    if not 24 <= len(key) <= 64:
        raise InputError(
            "Webhooks are signed, so RAGVET_WEBHOOK_SECRET must hold 24 to 64 bytes in base64. "
            'Make one with: echo "whsec_$(openssl rand -base64 32)"'
        )
    return key
