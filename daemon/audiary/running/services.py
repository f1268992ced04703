"""Which views the daemon serves. Each is entered before capture starts, and left after it ends."""

from contextlib import AbstractContextManager

from audiary.station.parts import Part
from audiary.views.context import ServiceContext
from audiary.views.diary import service as diary
from audiary.views.integrations import services as integrations
from audiary.views.web import service as web

Service = Part[ServiceContext, AbstractContextManager[None]]

SERVICES: dict[str, Service] = {  # by what the log calls them
    "diary": Part(diary.serve, lambda settings: (settings.diary, settings.timezone)),
    "web": Part(web.serve, lambda settings: (settings.web, settings.timezone)),
    "mqtt": Part(integrations.mqtt, lambda settings: settings.mqtt),
    "webhooks": Part(integrations.webhooks, lambda settings: settings.webhooks),
    "ping": Part(integrations.ping, lambda settings: settings.ping),
    "metrics": Part(integrations.metrics, lambda settings: settings.metrics),
}
