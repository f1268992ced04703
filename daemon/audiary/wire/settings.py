"""The `[publish]` table of the settings."""

from audiary_pipeline.settings import Section


class PublishSettings(Section, frozen=True):
    endpoints: tuple[str, ...] = ()  # besides the private one; tcp://HOST:PORT also takes requests on PORT + 1
    secret_key: str | None = None  # the daemon's key file from `audiary keys`; with it, tcp endpoints use CURVE
    allowed_clients: tuple[str, ...] = ()  # public keys, or files that hold one
