"""A model hub on loopback that serves directories."""

import hashlib
import http.server
from types import SimpleNamespace

from tests.support import start_server


def start(repositories, main):
    """`repositories` has a directory for each name and commit. The branch is at the last commit of `main`."""
    state = SimpleNamespace(requests=[])

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            state.requests.append((self.command, self.path))
            repository, _, rest = self.path[1:].partition("/resolve/")
            revision, _, name = rest.partition("?")[0].partition("/")
            commits = repositories.get(repository, {})
            commit = revision if revision in commits else main[-1]
            is_there = commit in commits and (commits[commit] / name).is_file()
            content = (commits[commit] / name).read_bytes() if is_there else b""
            self.send_response(200 if content else 404)
            headers = {
                "X-Repo-Commit": commit,
                "ETag": hashlib.sha1(content).hexdigest(),
                "Content-Length": len(content),
            }
            for key, value in (headers | ({} if content else {"X-Error-Code": "EntryNotFound"})).items():
                self.send_header(key, str(value))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        do_POST = do_GET

        def log_message(self, *args):
            pass

    state.url = start_server(Hub)
    return state
