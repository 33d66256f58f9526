"""A scripted chat server on loopback."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Http:
    status: int = 200
    body: object = ""
    headers: dict = field(default_factory=dict)


def completion(content, finish_reason="stop", tokens=(None, 50), **message):
    """With no count of the prompt's tokens, the server gives a likely one."""
    content = json.dumps(content) if isinstance(content, dict) else content
    choice = {"finish_reason": finish_reason, "message": {"role": "assistant", "content": content, **message}}
    return {"choices": [choice], "usage": {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}}


def prompt_tokens(body):
    return max(1000, len(json.dumps(body["messages"])) // 4 // 10 * 10 + 1)


def _error(status, message, **fields):
    return Http(status, {"error": {"message": message, **fields}})


# Each provider wraps a script, and does what its docs, source or users' reports say.
def xai(script, reasoning):
    def answer(body):
        found = completion(script(body), tokens=(read := prompt_tokens(body), 50))
        found["usage"] |= {"total_tokens": read + 50 + reasoning}
        found["usage"] |= {"completion_tokens_details": {"reasoning_tokens": reasoning}}
        return Http(body=found)

    return answer


def ollama(script, context):
    def answer(body):
        found = completion(script(body), tokens=(min(prompt_tokens(body), context), 50))
        return Http(body=found | {"system_fingerprint": "fp_ollama"})

    return answer


def mistral(script):
    detail = [{"type": "extra_forbidden", "loc": ["body", "max_completion_tokens"], "msg": "Not permitted"}]
    refusal = Http(422, {"object": "error", "message": {"detail": detail}})
    return lambda body: refusal if "max_completion_tokens" in body else script(body)


def azure(script, stops):
    refusal = _error(400, "The prompt was stopped.", param="prompt", code="content_filter")
    return lambda body: refusal if stops(body) else script(body)


def openrouter(script, stops):
    refusal = _error(403, "It requires moderation.", code=403, metadata={"reasons": ["x"], "flagged_input": "a key"})
    return lambda body: refusal if stops(body) else script(body)


def gemini(script):
    def answer(body):
        calls = [message["tool_calls"][0] for message in body["messages"] if "tool_calls" in message]
        if not all(call.get("extra_content") for call in calls):
            return _error(400, "Function call is missing a thought_signature.")
        return script(body)

    return answer


def openai(script):
    def answer(body):
        if "max_tokens" in body:
            return _error(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
        if "tools" in body and body.get("reasoning_effort") != "none":
            return _error(400, "To use function tools, set reasoning_effort to 'none'.", param="reasoning_effort")
        return script(body)

    return answer


def anthropic(script):
    """It ignores `response_format`, so the model is free to chat, until it is told not to."""

    def answer(body):
        after = "\nAsk if you need more." if len(body["messages"]) == 2 else ""
        return f"Here is my review:\n```json\n{json.dumps(script(body))}\n```{after}"

    return answer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.headers.append(self.headers)
        answer = self.server.script(body)
        answer = answer if isinstance(answer, Http) else Http(body=completion(answer))
        if isinstance(answer.body, dict) and (usage := answer.body.get("usage")) and usage["prompt_tokens"] is None:
            answer = Http(answer.status, answer.body | {"usage": usage | {"prompt_tokens": prompt_tokens(body)}})
        content = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        with suppress(ConnectionError):  # the client may have timed out, or been killed
            self.send_response(answer.status)
            for name, value in {"Content-Type": "application/json", **answer.headers}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *args):
        pass


@contextmanager
def scripted_server(script):
    """`script` takes a request's body, and gives the reply's content (text or a dict) or a whole `Http`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.script, server.requests, server.headers = script, [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
