"""A local Prefect server that ends when its parent does, even by SIGKILL: its standard input then closes."""

import os
import signal
import socket
import sys
import threading
from contextlib import nullcontext


def main(kind: str, port: str) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", int(port)))
    except OSError:  # the usual port is taken
        listener = socket.create_server(("127.0.0.1", 0))
    address = f"127.0.0.1:{listener.getsockname()[1]}"
    print(address, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    os.environ["PREFECT_API_URL"] = f"http://{address}/api"
    own_origins = f"http://{address},http://{address.replace('127.0.0.1', 'localhost')}"
    os.environ["PREFECT_SERVER_CORS_ALLOWED_ORIGINS"] = own_origins
    # A system that shuts down signals every process at once, but the parent still has its run's end to record.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()

    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=kind == "ephemeral", final=True)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="on"))
    server.capture_signals = nullcontext  # type: ignore[method-assign,assignment]
    server.run([listener])


if __name__ == "__main__":
    main(*sys.argv[1:])
