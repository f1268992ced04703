"""The integrations as parts of the daemon. One that is not in the settings is never imported."""

from contextlib import AbstractContextManager

from audiary.events import DAEMON
from audiary.extras import needs_extra
from audiary.views.context import ServiceContext

Service = AbstractContextManager[None] | None


def mqtt(daemon: ServiceContext) -> Service:
    if daemon.settings.mqtt is None:
        return None
    with needs_extra("mqtt", "[mqtt]"):
        from audiary.views.integrations.mqtt import serve
    return serve(daemon, daemon.settings.mqtt)


def webhooks(daemon: ServiceContext) -> Service:
    if not daemon.settings.webhooks:
        return None
    with needs_extra("webhooks", "[[webhooks]]"):
        from audiary.views.integrations.webhooks import serve
    return serve(daemon)


def ping(daemon: ServiceContext) -> Service:
    if daemon.settings.ping is None or daemon.settings.only_files:  # a run on files must not vouch for the service
        return None
    with needs_extra("webhooks", "[ping]"):
        from audiary.views.integrations.ping import serve
    return serve(daemon, daemon.settings.ping)


def misspelt_topics(daemon: ServiceContext) -> list[str]:
    """A webhook that waits for a source that there is not would be silent for ever."""
    sources = list(daemon.sources())
    return [
        f"webhook {place} gets nothing for {topic!r}, since the sources are {', '.join(sources)}"
        for place, hook in enumerate(daemon.settings.webhooks, 1)
        for topic in hook.topics
        if sources and not any(f"{name}/".startswith(topic.partition("/")[2]) for name in (*sources, DAEMON))
    ]


def metrics(daemon: ServiceContext) -> Service:
    if daemon.settings.metrics is None:
        return None
    with needs_extra("metrics", "[metrics]"):
        from audiary.views.integrations.metrics import serve
    return serve(daemon, daemon.settings.metrics)
