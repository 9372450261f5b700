"""A W&B server on loopback. It starts runs, and then takes their data, stalls or answers 503."""

import gzip
import http.server
import json
import time
from types import SimpleNamespace

from tests.support import start_server


def start(fault=None, from_the_start=False):
    state = SimpleNamespace(received=[], runs=set())

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
            state.received.append(body)
            is_query = self.path == "/graphql"
            is_failing = fault and (from_the_start or not is_query)
            if is_failing and fault == "stall":
                time.sleep(600)
            reply = json.dumps(_build_reply(json.loads(body), state) if is_query else {}).encode()
            self.send_response(503 if is_failing else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        do_PUT = do_POST

        def log_message(self, *args):
            pass

    state.url = start_server(Handler)
    state.environment = {"WANDB_MODE": "online", "WANDB_BASE_URL": state.url, "WANDB_API_KEY": "k" * 40}
    return state


def _build_reply(request, state):
    if "upsertBucket" in request["query"]:
        name = request["variables"].get("name")
        state.runs.add(name)
        project = {"id": "p", "name": "objectlore", "entity": {"id": "e", "name": "me"}}
        bucket = {"id": "b", "name": name, "project": project}
        return {"data": {"upsertBucket": {"bucket": bucket, "inserted": True}}}
    if request["query"].lstrip().startswith("mutation"):
        return {"errors": [{"message": "this server stores no files"}]}
    viewer = {"id": "v", "entity": "me", "username": "me", "teams": {"edges": []}}
    return {"data": {"viewer": viewer, "project": None}}
