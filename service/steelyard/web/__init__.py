"""Pages: the examinee's player and the test owner's console."""

from flask import Flask

from steelyard.app.service import Service
from steelyard.web import console, lti, pages, player


def register(app: Flask, service: Service) -> None:
    app.register_blueprint(pages.assets)
    app.register_blueprint(player.routes)
    app.register_blueprint(console.routes)
    app.register_blueprint(console.sessions.front_door)
    app.register_blueprint(lti.routes)
    if service.settings.demo:
        app.register_blueprint(player.demo_routes)
