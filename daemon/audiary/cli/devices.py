from audiary.cli.options import Json
from audiary.cli.output import print_json
from audiary.errors import AudiaryError
from audiary.tables import plain_console, table


def devices(*, json: Json = False) -> None:
    """List the microphones. A port, an id, or any part of a name that fits only one, is a SOURCE for `audiary run`."""
    from audiary.sources.microphone import list_devices

    found = list_devices()
    if json:
        print_json(found)
    elif found:
        rows = (
            (
                it.name,
                it.port or it.id or "",
                f"{it.rate:g} Hz",
                str(it.channels),
                "default" * it.default + "busy" * it.busy,
            )
            for it in found
        )
        plain_console().print(table(("Microphone", "USB port or id", ">Rate", ">Channels", ""), rows))
    else:
        raise AudiaryError("No microphone was found; plug one in, and check that this user may use it.")
