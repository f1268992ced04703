from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from audiary.cli.options import Config, Json, State
from audiary.cli.output import print_json
from audiary.describing import alert_headline
from audiary.errors import AudiaryError
from audiary.journal import rows
from audiary.journal.reader import Reader
from audiary.naming.requests import AcceptAlert, NameAlert
from audiary.running.host import send
from audiary.settings import Settings, load_settings
from audiary.state import default_state
from audiary.tables import plain_console, table

Flag = Annotated[bool, Parameter(show_default=False)]
Count = Annotated[int, Parameter(validator=validators.Number(gte=1, lte=100_000))]


def alerts(
    *, last: Count = 20, urgent: Flag = False, state: State = None, config: Config = None, json: Json = False
) -> None:
    """List the latest alerts.

    Parameters
    ----------
    last
        How many.
    urgent
        Only the urgent ones.
    """
    found = Reader(state or default_state()).latest_alerts(last, urgent=urgent)[::-1]
    if json:
        print_json(found)
    elif found:
        _print(found, load_settings(config))
        print("\n`audiary alert ID` takes --play, --name NAME and --normal.")
    else:
        print(f"There are no {'urgent ' * urgent}alerts.")


def alert(
    id: int,
    /,
    *,
    play: Flag = False,
    save: Path | None = None,
    name: str | None = None,
    normal: Annotated[bool, Parameter(name=("--normal", "--harmless"), negative=(), show_default=False)] = False,
    state: State = None,
    config: Config = None,
) -> None:
    """Hear an alert, name its sound, or say that it is normal.

    Parameters
    ----------
    id
        From `audiary alerts`.
    play
        Play it.
    save
        Write it to this new WAV file, speech or not.
    name
        What its sound is, so that it is recognised from now on.
    normal
        This one sound is normal or harmless here, and is to raise no more alerts. `audiary undo` takes that back.
    """
    state, settings = state or default_state(), load_settings(config)
    reader = Reader(state)
    found = reader.alert(id)
    if play or save:
        from audiary.cli.play import play_or_save
        from audiary.views.playback import clip_wav, why_no_audio

        if found.reason == "absence" or not (wav := clip_wav(state, found.source, found.start, found.end)):
            raise AudiaryError(why_no_audio(state, reader, found, settings))
        play_or_save(wav, save)
    if normal:
        found = send(state, AcceptAlert(alert=id), rows.Alert, config=config)
    if name is not None:
        found = send(state, NameAlert(alert=id, name=name), rows.Alert, config=config)
    _print([found], settings)


def _print(alerts: list[rows.Alert], settings: Settings) -> None:
    lines = (
        (
            str(each.id),
            f"{each.time.astimezone(settings.zone):%Y-%m-%d %H:%M:%S}",
            each.room or each.source,
            alert_headline(each),
            ", ".join(
                ["urgent"] * each.urgent + [f"repeat {each.repeat}"] * bool(each.repeat) + ["normal"] * each.normal
            ),
        )
        for each in alerts
    )
    plain_console().print(table((">Alert", "Raised", "Source", "What", ""), lines))
