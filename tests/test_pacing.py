import subprocess
import sys

from steelyard.pacing import yielding

# In a process of its own, as gevent must patch before anything else is imported.
WAITING_REQUEST = """
from gevent import monkey; monkey.patch_all()
import socket, gevent
from steelyard import pacing

pacing.TURN_SECONDS = 0
client, server = socket.socketpair()
request = gevent.spawn(server.recv, 1)
gevent.idle()
client.send(b"x")
print(next(turn for turn in pacing.yielding(range(1000)) if request.ready()))
"""


def test_every_entry_comes_through_in_order():
    assert list(yielding(iter(range(100_000)))) == list(range(100_000))


def test_a_waiting_request_is_served_at_the_next_pauses():
    assert int(subprocess.check_output([sys.executable, "-c", WAITING_REQUEST])) <= 2
