"""Servers on loopback: one for completions that wraps a real GPT-2, and one for chat."""

import http.server
import json
import math
import random
import time
from types import SimpleNamespace

import torch
import transformers

from tests.support import start_server


def start(directory):
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    state = SimpleNamespace(bos=[50256], offset=0.0)
    model = transformers.AutoModelForCausalLM.from_pretrained(directory)

    def build_echo(body):
        prompt = body["prompt"]
        ids = state.bos + tokenizer(prompt).input_ids
        with torch.no_grad():
            rows = model(torch.tensor([ids])).logits[0].log_softmax(-1) + state.offset
        ids.append(int(rows[-1].argmax()))
        tokens = [tokenizer.decode([token]) for token in ids]
        values = [None, *(float(row[token]) for row, token in zip(rows, ids[1:], strict=True))]
        logprobs = {"tokens": tokens, "token_logprobs": values, "text_offset": [-1] * len(ids)}
        return {"choices": [{"text": prompt + tokens[-1], "logprobs": logprobs}]}

    return _serve(state, "/v1/completions", build_echo)


def start_chat(top=None):
    """`state.top` gives the likeliest first tokens for a question, with their probabilities.

    `state.fields` says what becomes of a field of the request: it may be "ignored" or "refused".
    """
    state = SimpleNamespace(top=top or make_arbitrary_reply, fields={})

    def build_chat_reply(body):
        if refused := [key for key in body if state.fields.get(key) == "refused"]:
            return 400, {}, f"unknown field {refused[0]}"
        ranked = sorted(state.top(body["messages"][0]["content"]).items(), key=lambda item: -item[1])
        choice = {"message": {"role": "assistant", "content": ranked[0][0]}, "logprobs": None}
        if body.get("logprobs") and "logprobs" not in state.fields:
            tokens = [{"token": token, "logprob": math.log(p)} for token, p in ranked[: body["top_logprobs"]]]
            choice["logprobs"] = {"content": [tokens[0] | {"top_logprobs": tokens}]}
        return {"choices": [choice]}

    return _serve(state, "/v1/chat/completions", build_chat_reply)


def make_arbitrary_reply(question):
    yes = random.Random(question).uniform(0.1, 0.8)
    return {"Yes": yes, "No": 0.9 - yes, "I": 0.05}


def _serve(state, route, respond):
    """Each function in `state.script` answers one coming request in the model's place, or edits its reply."""
    state.script, state.seen = [], []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            state.seen.append((time.monotonic(), self.headers.get("Authorization"), body))
            reply = respond(body)
            status, headers, content = (state.script and state.script.pop(0)(reply)) or (
                reply if isinstance(reply, tuple) else (200, {}, json.dumps(reply))
            )
            self.send_response(status if self.path == route else 404)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content.encode())

        def log_message(self, *args):
            pass

    state.url = start_server(Handler) + "/v1"
    return state
