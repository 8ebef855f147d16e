"""The REST binding of 1EdTech CAT 1.0, and the OAuth 2 endpoint that gives its tokens."""

from flask import Flask

from steelyard.api.cat import operations, tokens
from steelyard.app.service import Service


def register(app: Flask, service: Service) -> None:
    app.register_blueprint(operations.blueprint(service))
    operations.add_shortcut(app.extensions["shortcuts"], service)
    app.register_blueprint(tokens.blueprint(service))
