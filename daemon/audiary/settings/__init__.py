"""The settings file: where it is, and which tables it has. Each table's type has a module in this package."""

import tomllib
from os.path import expanduser
from pathlib import Path
from typing import Any, Literal, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from msgspec.structs import replace
from platformdirs import user_config_path

from audiary.bundled import bundled
from audiary.errors import AudiaryError
from audiary.settings.diary import DiarySettings
from audiary.settings.errors import explain, toml_advice
from audiary.settings.integrations import MetricsSettings, MqttSettings, PingSettings, Webhooks
from audiary.settings.journal import JournalSettings
from audiary.settings.mode import ModeSettings
from audiary.settings.publish import PublishSettings
from audiary.settings.recording import ClipSettings, ExampleSettings
from audiary.settings.report import ReportSettings
from audiary.settings.rules import Rules
from audiary.settings.sources import SourceSettings, gathered
from audiary.settings.tagger import TaggerSettings
from audiary.settings.web import WebSettings
from audiary_pipeline.settings import EngineSettings, Section

Profile = Literal["surveillance", "lifelog"]
LARGEST_FILE = 1 << 20


class Settings(Section, frozen=True):
    profile: Profile | None = None  # supplies whatever the file leaves out
    timezone: str | None = None  # None: this machine's
    sources: tuple[SourceSettings, ...] = ()
    engine: EngineSettings = EngineSettings()
    mode: ModeSettings = ModeSettings()
    rules: Rules = ()
    examples: ExampleSettings = ExampleSettings()
    clips: ClipSettings = ClipSettings()
    tagger: TaggerSettings = TaggerSettings()
    journal: JournalSettings = JournalSettings()
    publish: PublishSettings = PublishSettings()
    diary: DiarySettings = DiarySettings()
    report: ReportSettings = ReportSettings()
    web: WebSettings = WebSettings()
    mqtt: MqttSettings | None = None
    webhooks: Webhooks = ()
    ping: PingSettings | None = None
    metrics: MetricsSettings | None = None

    def __post_init__(self) -> None:
        try:
            _ = self.zone
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise AudiaryError(f'timezone {self.timezone!r} is unknown; use a name such as "Europe/Paris"') from None
        gathered(self.sources)

    def source(self, name: str) -> SourceSettings:
        """What the settings say of a source or a place, or else the defaults."""
        known = (*self.sources, *gathered(self.sources))
        return next((each for each in known if each.name == name), SourceSettings(name=name))

    @property
    def only_files(self) -> bool:
        return bool(self.sources) and all(source.kind == "file" for source in self.sources)

    @property
    def zone(self) -> ZoneInfo | None:
        """None stands for this machine's zone, as it does in `datetime.astimezone`."""
        return None if self.timezone is None else ZoneInfo(self.timezone)


def default_file() -> Path:
    return user_config_path("audiary") / "settings.toml"


def load_settings(config: str | Path | None = None) -> Settings:
    """Read a file or a profile. With neither, read the user's own file if there is one."""
    if config is None and not default_file().exists():
        return Settings()
    path = _profile(str(config)) if config in get_args(Profile) else Path(expanduser(config or default_file()))
    table = _read(path)
    if table.get("profile") in get_args(Profile):
        table = _overlay(_read(_profile(table["profile"])), table)

    def beside_the_file(value: Any) -> Path:
        if not isinstance(value, str):
            raise TypeError("Expected a path")
        return path.absolute().parent / expanduser(value)

    try:
        settings = msgspec.convert(table, Settings, strict=False, dec_hook=lambda _, value: beside_the_file(value))
        return replace(settings, publish=settings.publish.located(beside_the_file))
    except msgspec.ValidationError as error:
        raise AudiaryError(f"{path}: {explain(error, Settings)}") from None
    except AudiaryError as error:
        raise AudiaryError(f"{path}: {error}") from None


def _profile(name: str) -> Path:
    return bundled("config") / f"{name}.toml"


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE + 1)
    except FileNotFoundError:
        profiles = " or ".join(get_args(Profile))
        raise AudiaryError(f"There is no settings file {path}; give a file, or the profile {profiles}") from None
    except OSError as error:
        raise AudiaryError(f"Cannot read the settings file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise AudiaryError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    if len(text) > LARGEST_FILE:
        raise AudiaryError(f"{path} is over 1 MB, so it is no settings file.")
    return text.replace("\xa0", " ")  # a web page's no-break spaces, which nobody can see


def _read(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise AudiaryError(f"{path} is not valid TOML: {error}. {toml_advice(text)}") from None


def _overlay(base: dict[str, Any], top: dict[str, Any]) -> dict[str, Any]:
    tables = (key for key in top if isinstance(top[key], dict) and isinstance(base.get(key), dict))
    return base | top | {key: _overlay(base[key], top[key]) for key in tables}
