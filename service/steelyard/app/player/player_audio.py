"""The sound of the open item, and the count of its plays."""

import base64
from typing import Any, NamedTuple

from steelyard.app.player import player_clock, player_state, sound_plays
from steelyard.app.service import Service
from steelyard.app.sessions.lifecycle import Sitting
from steelyard.errors import Forbidden, NotFound
from steelyard.store.sessions import plays

PLAY_RETRY_SECONDS = 60

_NO_PLAYS_LEFT = "The sound has been played max_plays times."


class Sound(NamedTuple):
    media_type: str
    data: bytes


def load_sound(service: Service, sitting: Sitting, position: int, *, allow_limited: bool) -> Sound:
    """Return the sound, and hold the clocks while it downloads.

    A download is not a play: the page checks that the browser can decode a limited sound before
    it calls `count_play`. Such a sound is served only with `allow_limited`, while plays remain.
    """
    audio = _get_audio(service, sitting, position)
    if limit := audio.get("max_plays"):
        if not allow_limited:
            raise Forbidden("A sound with max_plays is available only through the play button.")
        counted = plays.read_plays(service.database, sitting.session)
        if not sound_plays.count_remaining_plays(sitting.session, counted, limit):
            raise Forbidden(_NO_PLAYS_LEFT)
    media_type, _, encoded = audio["source"].removeprefix("data:").partition(";base64,")
    data = base64.b64decode(encoded + "==")
    if sitting.plan.timing:
        player_clock.start_download(service, sitting, "audio", len(data))
    return Sound(media_type, data)


def count_play(
    service: Service, sitting: Sitting, position: int, play_id: str, duration_seconds: float
) -> int:
    """Count one play and return how many remain.

    Repeating `play_id` within PLAY_RETRY_SECONDS is free, so a lost reply does not cost a play.
    """
    limit: int | None = _get_audio(service, sitting, position).get("max_plays")
    if not limit:
        raise NotFound(f"The sound at position={position} has no max_plays.")
    session, now = sitting.session, service.clock()
    play = sound_plays.build_play(session, play_id, now, duration_seconds)
    lifetime = service.settings.abandon_after + player_state.RESULT_SECONDS
    while True:
        counted = plays.read_plays(service.database, session)
        remaining_count = sound_plays.count_remaining_plays(session, counted, limit)
        if any(p["id"] == play["id"] and now - p["at"] <= PLAY_RETRY_SECONDS for p in counted):
            return remaining_count
        if not remaining_count:
            raise Forbidden(_NO_PLAYS_LEFT)
        if plays.claim_play(service.database, session, len(counted) + 1, play, lifetime):
            return remaining_count - 1


def _get_audio(service: Service, sitting: Sitting, position: int) -> dict[str, Any]:
    player_state.open_view(service, sitting)
    content = player_state.get_open_content(service, sitting, position)
    if content is None or "audio" not in content:
        raise NotFound(f"No item with a sound is open at position={position}.")
    audio: dict[str, Any] = content["audio"]
    return audio
