"""Who may ask, and how much."""

import json

import pytest
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

import streamlearn as sl
from streamlearn._server.posts import LARGEST_BODY

ITEM = {"features": {"a": 1}, "label": "ok"}
JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (JSON | {"Origin": "http://page.test"}, 403),
        (JSON | {"Origin": "null"}, 403),
        (JSON | {"Origin": "http://testserver"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "text/plain; application/json"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
        ({}, 415),
    ],
)
def test_nothing_that_a_page_can_send_is_learned(serve, headers, status):
    client = serve()
    assert (
        client.http.post("/learn", content=json.dumps(ITEM), headers=headers).status_code == status
    )
    assert client.status()["n_learned"] == 0


def test_a_page_that_asks_first_is_told_no(serve):
    asking = {"Origin": "http://page.test", "Access-Control-Request-Method": "POST"}
    response = serve().http.options("/learn", headers=asking)
    assert response.status_code == 403
    assert "access-control-allow-origin" not in response.headers


def test_a_token_guards_all_but_health_wherever_the_app_is_mounted():
    with sl.Server(sl.LinearClassifier(), token="s3cret") as server:
        http = TestClient(Starlette(routes=[Mount("/ml", server)]))
        for wrong in "", "Bearer", "Bearer s3cre", "s3cret", "Basic !", "Bearer é".encode():
            headers = {"Authorization": wrong}
            for route in "/", "/status", "/metrics", "/health/", "/status/health":
                assert http.get(f"/ml{route}", headers=headers).status_code == 401
            assert http.post("/ml/learn", json=ITEM, headers=headers).status_code == 401
        assert http.get("/ml/health").json() == {"status": "ok"}
        bearer, password = {"Authorization": "Bearer s3cret"}, ("anyone", "s3cret")
        assert http.post("/ml/learn", json=ITEM, auth=password).status_code == 401
        assert http.post("/ml/learn", json=ITEM, headers=bearer).status_code == 200
        assert http.get("/ml/status", auth=password).json()["n_learned"] == 1


@pytest.mark.parametrize("token", ["", "two words", "clé"])
def test_a_token_that_no_header_could_hold_is_refused_and_not_shown(token):
    with pytest.raises(
        ValueError, match=r"^token must hold one word of printable ASCII characters$"
    ):
        sl.Server(sl.LinearClassifier(), token=token)


def test_a_body_past_the_limit_is_refused_with_or_without_a_length(serve):
    client, body = serve(), json.dumps(ITEM).encode().ljust(LARGEST_BODY)
    assert client.http.post("/learn", content=body, headers=JSON).status_code == 200
    for content in body + b" ", iter([body, b" "]):
        response = client.http.post("/learn", content=content, headers=JSON)
        assert (response.status_code, "1,048,576" in response.json()["error"]) == (413, True)


def test_other_routes_and_methods_get_errors_in_json(serve):
    http = serve().http
    assert http.get("/nowhere").json() == {"error": "Not Found"}
    assert (http.get("/learn").status_code, http.get("/learn").headers["allow"]) == (405, "POST")
