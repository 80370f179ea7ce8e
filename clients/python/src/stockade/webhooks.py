"""Checks webhooks, which are signed as Standard Webhooks specifies."""

import base64
import hmac
import json
import time
from collections.abc import Mapping

from .errors import BadSignature
from .models import Event, parse_events

_TOLERANCE = 300


class WebhookVerifier:
    """Accepts requests that were signed with any of its secrets, so that one can be replaced without a gap."""

    def __init__(self, secret: str, *more_secrets: str) -> None:
        self._keys = [_key(each) for each in (secret, *more_secrets)]

    def verify(self, headers: Mapping[str, str], body: bytes) -> list[Event]:
        """Returns a request's events, or raises BadSignature. The body must be the bytes as they arrived."""
        by_name = {name.lower(): value for name, value in headers.items()}
        try:
            id, timestamp, signatures = (by_name["webhook-" + name] for name in ("id", "timestamp", "signature"))
            age = time.time() - int(timestamp)
            signed, given = f"{id}.{timestamp}.".encode() + body, signatures.encode().split()
        except (KeyError, ValueError, OverflowError):
            raise BadSignature("a webhook header is missing or malformed") from None
        if abs(age) > _TOLERANCE:
            raise BadSignature("the webhook's timestamp is more than 5 minutes from this machine's clock")
        expected = [b"v1," + base64.b64encode(hmac.digest(key, signed, "sha256")) for key in self._keys]
        if not any(hmac.compare_digest(ours, theirs) for ours in expected for theirs in given):
            raise BadSignature("the webhook's signature does not match")
        return parse_events(json.loads(body)["data"])


def _key(secret: str) -> bytes:
    try:
        key = base64.b64decode(secret.strip().removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise ValueError("a webhook's secret must be whsec_ and then base64")
    return key
