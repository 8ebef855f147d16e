"""The yardstick for `answers`: Flask with one route that does nothing."""

from flask import Flask

app = Flask(__name__)
app.get("/")(lambda: "")
