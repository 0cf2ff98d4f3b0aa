"""A registry that holds no image, so that a pull fails for the reason that the image's name asks for."""

from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from lab.programs import REGISTRY_PORT

REFUSALS = {"/v2/denied/": HTTPStatus.FORBIDDEN, "/v2/rate-limited/": HTTPStatus.TOO_MANY_REQUESTS}


class Registry(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        refusals = (status for prefix, status in REFUSALS.items() if self.path.startswith(prefix))
        self.send_response(next(refusals, HTTPStatus.NOT_FOUND))
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_HEAD = do_GET


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", REGISTRY_PORT), Registry).serve_forever()
