"""The tests run under clients/testbed, which clients/check starts."""

import json
import os

import httpx
import pytest

import stockade

_control = httpx.Client(base_url=os.environ["STOCKADE_TESTBED"], timeout=120, trust_env=False)


def control(route, body):
    response = _control.post(route, content=json.dumps(body))
    assert response.status_code == 200, response.text
    return response.json()


def connect(kind, settings):
    return kind(settings["urls"], token=settings["token"], timeout=settings["timeout"])


@pytest.fixture
def settings():
    return control("/start", {})


@pytest.fixture
def client(settings):
    with connect(stockade.Client, settings) as client:
        yield client
