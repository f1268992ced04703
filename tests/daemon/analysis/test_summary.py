from rich.console import Console

from audiary.analysis.summary import print_summary
from audiary.timeline import Alert, Timeline


def test_an_urgent_alert_is_never_left_out(capsys):
    alerts = [Alert(at, at, at + 1) for at in range(40)] + [Alert(50, 50, 57, "danger", label="smoke", urgent=True)]
    none = {name: [] for name in ("sounds", "occurrences", "episodes", "gaps", "scenes")}
    print_summary(Console(), "hall", Timeline(source="hall", seconds=60, alerts=alerts, **none), None)
    *rows, last, more = capsys.readouterr().out.splitlines()
    assert (sum("unusual" in row for row in rows), "smoke" in last) == (29, True)
    assert more.startswith("and 11 more")
