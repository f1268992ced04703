import re
import subprocess

from support.daemon import audiary


def test_the_demo_ends_by_itself_having_found_the_household(own_home):
    shown = audiary("demo", stdin=subprocess.DEVNULL).stdout
    discovered = set(re.findall(r"sound\.discovered .*\[(.*)\]", shown))
    assert len(discovered & {"kettle", "dishes", "tap", "typing", "phone", "piano", "doorbell", "dog"}) >= 7
    assert set(re.findall(r"^\S+ +alert .*\[(.*)\]", shown, re.MULTILINE)) == {"smoke alarm"}
    assert shown.count("smoke alarm, urgent") == shown.count("kitchen: smoke alarm, urgent") == 1
    assert re.search(r"scene\.started .* as before", shown)
    assert "cooking" in shown.partition("the diary reads")[2].lower()
    assert re.search(r"^08:44:\d\d +alert", shown, re.MULTILINE)
    assert "token" not in shown
    assert not list(own_home.rglob("*.sqlite"))
