"""The application, for `gunicorn steelyard.server.wsgi:app`. Settings come from the environment."""

import os
from contextlib import suppress

from steelyard.app.service import Service
from steelyard.errors import Unavailable
from steelyard.server.application import build_app
from steelyard.server.http.heartbeat import start_heartbeat
from steelyard.server.monitoring import logs
from steelyard.store.connection.address import queue_address

logs.configure()
service = Service.from_environment()
queue_address(service.settings)
# `serve` has checked Redis already. A worker that restarts during an outage of Redis or of its
# replica must not fail to boot, because gunicorn would then stop every worker.
if "STEELYARD_RUN_FOLDER" not in os.environ:
    with suppress(Unavailable):
        service.database.check_settings(service.settings.allow_data_loss)
app = build_app(service)
# HttpWorker starts its own after forking the companion. Without one, every session's clock stops.
if "STEELYARD_WORKER_STARTS_HEARTBEAT" not in os.environ:
    start_heartbeat(service)
