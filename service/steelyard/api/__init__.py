"""HTTP: the REST API and the protocols of other platforms."""

import pkgutil
from importlib import import_module

from flask import Flask

from steelyard.api import cat, problems, routes, routing
from steelyard.api.shortcuts import Shortcuts
from steelyard.app.service import Service


def declared_routes() -> list[routing.Route]:
    for module in pkgutil.iter_modules(routes.__path__):
        import_module(f"{routes.__name__}.{module.name}")
    return routing.ROUTES


def create_app(service: Service) -> Flask:
    app = Flask("steelyard", static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = routing.LARGE_BODY
    app.extensions["steelyard"] = service
    Shortcuts(app)
    routing.register(app, service, declared_routes())
    problems.register(app)
    cat.register(app, service)
    return app
