"""The whole WSGI application: the API, the pages, and what an operator watches them through."""

import hmac

from flask import Flask, Response, request
from werkzeug.middleware.proxy_fix import ProxyFix

from steelyard import web
from steelyard.api import create_app
from steelyard.api.routing import bearer
from steelyard.app.auth import authentication
from steelyard.app.service import Service
from steelyard.errors import Forbidden
from steelyard.server.http.dispatcher import Dispatcher
from steelyard.server.monitoring import metrics
from steelyard.server.monitoring.counters import Counters
from steelyard.server.monitoring.metrics_middleware import AnswerCounter, Observer


def build_app(service: Service) -> Flask:
    app = create_app(service)
    web.register(app, service)
    counters = Counters()

    @app.get("/metrics")
    def read_metrics() -> Response:
        secret, own_key = bearer(request.environ), service.settings.metrics_key
        scraper = hmac.compare_digest(secret.encode(), own_key.encode()) and own_key
        if not scraper and not authentication.authenticate(service, secret).operator:
            raise Forbidden("Metrics cover every tenant, so they need the admin or metrics key.")
        return Response(
            metrics.exposition(service, counters), content_type="text/plain; version=0.0.4"
        )

    if hops := service.settings.trusted_proxies:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=hops, x_proto=hops, x_host=hops)  # type: ignore[method-assign]
    companion_answers = AnswerCounter(service, counters)
    dispatcher = app.extensions["dispatcher"] = Dispatcher(app.wsgi_app, companion_answers.flush)
    app.wsgi_app = Observer(dispatcher, service, counters)  # type: ignore[method-assign]
    return app
