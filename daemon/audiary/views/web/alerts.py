"""One alert's page."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from audiary.describing import Titles, alert_headline
from audiary.errors import AudiaryError
from audiary.naming.alerts import why_never_normal
from audiary.views.playback import Playable, why_no_audio
from audiary.views.web.site import site_of


def page(request: Request) -> Response:
    site = site_of(request)
    try:
        alert = site.reader.alert(request.path_params["id"])
    except AudiaryError:
        raise HTTPException(404, "There is no such alert. It may have been erased.") from None
    playable = alert.reason != "absence" and Playable(site.state, site.reader).stretch(
        alert.source, alert.start, alert.end
    )
    settings = site.daemon.settings if site.daemon else site.settings
    titles = Titles(site.reader, alert.source)
    return site.page(
        "alert",
        alert=alert,
        headline=alert_headline(alert),
        sound=titles.sound(alert.sound) if alert.sound in titles.sounds else None,
        names=sorted({sound.name for sound in titles.sounds.values() if sound.name}),
        no_audio=None if playable else why_no_audio(site.state, site.reader, alert, settings),
        never_normal=why_never_normal(site.reader, alert),
    )
