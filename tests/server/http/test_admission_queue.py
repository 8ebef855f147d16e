import gevent

from steelyard.server.http.admission_queue import PLACES, Gate


def crowd(count):
    gate, admitted = Gate(), []

    def arrive(number):
        gate.enter(number)
        admitted.append(number)

    arrivals = [gevent.spawn(arrive, number) for number in range(count)]
    gevent.idle()
    return gate, admitted, arrivals


def test_places_are_handed_on_in_order_and_only_once():
    gate, admitted, arrivals = crowd(PLACES + 5)
    for number in (3, 3, 0):
        gate.leave(number)
    gevent.idle()
    assert admitted == list(range(PLACES + 2))
    gevent.killall(arrivals)


def test_slow_requests_lose_their_places_while_others_move():
    gate, admitted, arrivals = crowd(4 * PLACES)
    gate.review()
    gate.leave(0)
    gate.review()
    gevent.idle()
    assert admitted == list(range(2 * PLACES))
    gevent.killall(arrivals)


def test_when_nothing_moves_everyone_is_let_through():
    gate, admitted, _ = crowd(10 * PLACES)
    gate.review()
    gate.review()
    gevent.idle()
    assert admitted == list(range(10 * PLACES))
    assert not gate.crowded
