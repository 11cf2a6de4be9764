"""What a reader does with the pages that tests/e2e/slow_report_page.c has made.

"python3 -m tests.page.checks NAME..." runs the checks of each NAME.html, at a desktop's width and
a phone's, in one browser.
"""

import sys
import traceback
from collections.abc import Callable
from typing import Any

from tests.page.browse import DESKTOP, PHONE, SHIFT, Tab, chromium

Check = Callable[[Tab], None]
CHECKS: list[tuple[str, Check]] = []
ALEPH, BETH = "\u05d0\u05d1\u05d2", "\u05d3\u05d4\u05d5"
FOCUS_IS_DRAWN = "getComputedStyle(document.activeElement).outlineStyle !== 'none'"


def on(page: str) -> Callable[[Check], None]:
    return lambda check: CHECKS.append((page, check))


def same(got: Any, wanted: Any) -> None:
    assert got == wanted, f"got {got!r}, wanted {wanted!r}"


def attribute(tab: Tab, selector: str, name: str) -> Any:
    return tab.of(selector, "", f"it.getAttribute('{name}')")


def is_in_order(tab: Tab, selector: str) -> Any:
    return tab.of(selector, ALEPH, f"boxOf(it, '{ALEPH}').box.x < boxOf(it, '{BETH}').box.x")


@on("theft")
def every_view_and_control_works(tab: Tab) -> None:
    same(tab.text("#findings-title"), "2 findings")
    for selector, count in [("#show-processes", "2 processes"), (".fold", "1 process"),
                            (".fold", "2 processes"), (".row:last-child button", "3 records"),
                            ("#scope button", "7 records"), ("#stopped", "1 record"),
                            ("#stopped", "7 records"), ("#show-files", "4 files"),
                            ("#show-hosts", "1 address")]:
        tab.click(selector)
        same((selector, tab.text("#count")), (selector, count))
    same(tab.text(".row button"), "loot:443")
    tab.click("#findings button", "#3")
    assert tab.sees(".marked", "/h/.ssh/loot") and tab.sees("#detail", "/h/.ssh/loot")


@on("theft")
def a_log_with_no_store_says_that_changes_are_unknown(tab: Tab) -> None:
    same(tab.text("[aria-selected=true]"), "Processes")
    tab.click("#show-changes")
    assert "What changed is not known" in tab.text("#document")


@on("theft")
def it_follows_the_colour_scheme(tab: Tab) -> None:
    for tab.scheme, colour in [("dark", "rgb(20, 23, 28)"), ("light", "rgb(251, 251, 250)")]:
        tab.open("theft.html")
        same(tab.value("getComputedStyle(document.body).backgroundColor"), colour)


@on("hostile")
def names_stay_text(tab: Tab) -> None:
    same(tab.text("h1"), "'</script><!--<b><img src=x onerror=alert(1)>\\xe2\\x80\\xae\\x1b'")
    for view in ("processes", "files", "hosts", "records"):
        tab.click(f"#show-{view}")
        for key in ("Home", "End"):
            tab.act("table.focus()")
            tab.press(key)
            same(tab.value("document.querySelectorAll('img, b').length"), 0)
            assert not tab.value("/[\\u202e\\u001b]/.test(document.body.innerText)")


@on("build")
def a_long_command_shows_its_start(tab: Tab) -> None:
    tab.box("#table")
    assert tab.sees(".row", "cc -O2 -Wall")
    tab.click(".row .count", "11")
    assert tab.text("#detail dd").endswith("main.c")


@on("build")
def details_open_on_the_screen(tab: Tab) -> None:
    for view, text in [("files", "libz.so"), ("records", "libz.so")]:
        tab.act("scrollTo(0, 0)")
        tab.click(f"#show-{view}")
        tab.act("table.focus({preventScroll: true})")
        tab.press("End", *["ArrowUp"] * (view == "records"))
        assert tab.sees(".marked", text) and tab.sees("#detail", text), view
        tab.press("Home")
        tab.act("scrollTo(0, 0)")
        tab.click(".row:nth-child(4) > :not(.subject):not(:empty)")
        assert tab.of("#detail", "", "it.getBoundingClientRect().bottom <= innerHeight")


@on("build")
def a_name_shows_its_own_records_alone(tab: Tab) -> None:
    tab.click("#show-files")
    tab.search("./main")
    same(tab.texts(".row .name"), ["./main.c", "./main"])
    tab.click(".row:last-child .name")
    same(tab.texts(".row:not(.head) .subject"), ["./main  (write)"])


@on("build")
def a_search_finds_words_in_any_order_and_files_among_processes(tab: Tab) -> None:
    for view, words, count in [("processes", "wall CC", "1 process"),
                               ("processes", "./src/file-299.c", "1 process"),
                               ("processes", "mv cc", "0 processes"),
                               ("processes", ALEPH, "1 process"),
                               ("files", "299  src", "1 file"),
                               ("records", "OPEN main.c", "1 record"),
                               ("records", "cc file-299", "1 record"),
                               ("records", "-wall file-299", "1 record")]:
        tab.click(f"#show-{view}")
        tab.search(words)
        same((words, tab.text("#count")), (words, count))


@on("build")
def going_back_returns_to_the_place(tab: Tab) -> None:
    def place() -> Any:
        return (tab.text("[role=tab][aria-selected=true]"), tab.value("[search.value, scrollY]"),
                tab.texts(".row"), tab.text(".marked"), tab.value("document.activeElement.id"))

    tab.click("#show-files")
    tab.search("src")
    tab.tab_to("#table")
    tab.press("Home", *["PageDown"] * 5, "ArrowUp")
    before = place()
    tab.press("Enter")
    same(tab.text("#count"), "1 record")
    tab.travel(-1)
    same(place(), before)
    tab.travel(1)
    same(tab.text("#count"), "1 record")
    tab.click("#show-files")
    same(place(), before)
    tab.load("Page.reload")
    same(place(), before)


@on("build")
def tabs_rows_and_folds_work_by_keyboard(tab: Tab) -> None:
    tab.tab_to("[role=tablist] [role=tab]")
    assert tab.value(FOCUS_IS_DRAWN)
    for key, view in [("ArrowRight", "Files"), ("End", "Records"), ("ArrowRight", "Changes"),
                      ("ArrowRight", "Processes")]:
        tab.press(key)
        same([tab.text(":focus"), tab.text("[role=tab][aria-selected=true]")], [view, view])
    tab.tab_to("[role=treegrid]")
    assert tab.value(FOCUS_IS_DRAWN)
    tab.press("ArrowDown", "ArrowDown")
    same(attribute(tab, "#table", "aria-activedescendant"), attribute(tab, ".marked", "id"))
    same(attribute(tab, ".marked", "aria-level"), "2")
    tab.press("ArrowLeft", "ArrowLeft")
    same([tab.text("#count"), attribute(tab, ".marked", "aria-expanded")], ["1 process", "false"])
    tab.press("ArrowRight", "ArrowRight", "Escape")
    same([tab.text("#count"), tab.text("#detail")], ["4 processes", None])
    tab.press("Home", "ArrowDown", "Enter")
    same(tab.text("#scope button"), "pid 11 \u00d7")
    same(attribute(tab, ":focus", "role"), "grid")


@on("build")
def the_timeline_works_by_keyboard(tab: Tab) -> None:
    tab.click("#show-records")
    whole = tab.text("#count")
    tab.tab_to("[role=slider]")
    assert tab.value(FOCUS_IS_DRAWN)
    tab.press("ArrowRight")
    same(tab.text(".row:not(.head) span"), "#0")
    narrow = int(tab.text("#count").split()[0])
    tab.press("ArrowRight", modifiers=SHIFT)
    assert narrow < int(tab.text("#count").split()[0]) < 50
    tab.press("End")
    same(attribute(tab, "#timeline", "aria-valuenow"), "90")
    tab.press("Escape")
    same(tab.text("#count"), whole)


@on("build")
def only_a_drag_across_the_timeline_sets_a_filter(tab: Tab) -> None:
    box = tab.box("#timeline")
    tab.drag(box["left"] + 150, box["top"] + 20, 120, 4)
    assert " to " in tab.text("#scope button")
    tab.click("#scope button")
    for across, down in [(0, 0), (20, -90)]:
        box = tab.box("#timeline")
        tab.drag(box["left"] + 150, box["top"] + 60, across, down)
        same(tab.texts("#scope button"), [])


@on("build")
def subjects_and_times_fit_the_screen(tab: Tab) -> None:
    for view in ("files", "records"):
        tab.click(f"#show-{view}")
        tab.search("libz")
        tab.box("#table")
        assert tab.sees(".row", "libz.so" if view == "files" else "/usr/lib/x86"), view
        same(tab.value("[document.documentElement.scrollWidth <= innerWidth, innerWidth]"),
             [True, tab.width])
    edges = tab.value("[...ticks.children].filter(it => it.checkVisibility())"
                      ".map(it => it.getBoundingClientRect()).flatMap(it => [it.left, it.right])")
    assert len(edges) >= 6 and edges == sorted(edges) and edges[-1] <= tab.width, edges


@on("build")
def right_to_left_names_keep_their_order(tab: Tab) -> None:
    assert is_in_order(tab, ".row")
    tab.click("#show-records")
    tab.search("rename")
    tab.click(".row:not(.head) span")
    assert is_in_order(tab, ".row .subject") and is_in_order(tab, "#detail dd")


@on("build")
def a_finding_says_that_it_has_more_names(tab: Tab) -> None:
    assert tab.of(".finding", "key-5, ~", "it.textContent.includes(' and more')")


@on("build")
def every_record_of_a_finding_is_flagged(tab: Tab) -> None:
    tab.click("#show-records")
    tab.search("key-11")
    same(len(tab.texts("#table .alarm")), 1)


@on("build")
def it_lists_which_secret_went_where(tab: Tab) -> None:
    tab.click("#show-secrets")
    same(tab.texts(".secret"), ["A_TOKEN \u2192 api.example:443 1 time by tar [13]"])


@on("observed")
def what_went_through_is_never_called_denied(tab: Tab) -> None:
    tab.click("#show-processes")
    tab.click("#stopped")
    for view in ("processes", "files", "records"):
        tab.click(f"#show-{view}")
        shown = tab.value("document.body.innerText.toLowerCase()")
        assert "denied" not in shown and "would stop" in tab.text("#table").lower(), view
    same(tab.text("#count"), "1 record")


@on("long")
def half_a_million_records_can_be_scrolled_and_searched(tab: Tab) -> None:
    tab.click("#show-records")
    same(tab.text("#count"), "500,000 records")
    tab.act("table.scrollTo(0, table.scrollHeight)")
    same(tab.text(".row:last-child span"), "#499999")
    assert tab.value("document.all.length < 500")
    tab.search("file-77777.")
    same(tab.text("#count"), "5 records")
    tab.search("")
    tab.click("#show-files")
    same(tab.text("#count"), "100,001 files")


@on("changes")
def a_run_opens_on_its_changes(tab: Tab) -> None:
    same(tab.text("[aria-selected=true]"), "Changes")
    same(tab.texts(".change .title"),
         ["./.git/config", "./made", "./old \u2192 ./new", "./notes", "./stale",
          f"./{ALEPH} \u2192 ./{BETH}", "./.git/"])
    same(tab.texts(".kind")[1:], ["created", "renamed", "changed", "removed", "renamed", "folded"])
    assert "by mv [" in tab.of(".heading", "./new", "it.textContent")
    assert tab.sees(".plus", "<b>made") and is_in_order(tab, ".title")
    same(tab.texts(".plus"), ["1+<b>made\\xe2\\x80\\xae", "2+two"])
    tab.click(".heading", "folded")
    assert "./.git/HEAD" in tab.texts(".change .title")


@on("changes")
def files_are_changed_only_if_diff_says_so(tab: Tab) -> None:
    tab.click("#show-files")
    for name, change in [("./new", "renamed from ./old"), ("./notes", "changed"), ("./same", ""),
                         ("/dev/null", "")]:
        tab.search(name)
        same((name, tab.of(".row", name, "it.children[1].textContent")), (name, change))


def check_steps(tab: Tab) -> None:
    same(tab.text("[aria-selected=true]"), "Steps")
    same(tab.texts(".step > .heading code"),
         ["echo one > notes", "echo two > notes", "cat ~/outside/file"])
    same(tab.texts(".plus"), ["1+one", "1+two"])
    same(tab.texts(".step:last-child .badge"), ["1 denied", "exit 1"])
    assert tab.sees(".step", "echo one")
    tab.search("two NOTES")
    same(tab.texts(".number"), ["2"])
    tab.click("button", "records of step 2")
    tab.search("notes open")
    same(tab.text("#count"), "1 record")
    tab.click("#show-changes")
    tab.search("")
    same(tab.texts(".plus"), ["1+two"])


on("steps")(check_steps)
on("session")(check_steps)


@on("steps")
def steps_and_patches_fold_by_keyboard(tab: Tab) -> None:
    tab.tab_to(".heading")
    assert tab.value(FOCUS_IS_DRAWN)
    tab.press("ArrowLeft")
    same([attribute(tab, ":focus", "aria-expanded"), tab.texts(".plus")], ["false", ["1+two"]])
    tab.press("ArrowDown", "ArrowDown", " ")
    same(tab.texts(".plus"), [])
    tab.press("Enter", "Tab", "Enter")
    same(tab.text("#scope button"), "./notes \u00d7")
    tab.travel(-1)
    same([tab.texts(".plus"), tab.text(":focus")], [["1+two"], "Show its records"])


@on("step")
def one_step_is_shown_alone(tab: Tab) -> None:
    same([tab.texts(".number"), tab.texts(".plus")], [["1"], ["1+one"]])
    tab.click("#show-changes")
    same(tab.texts(".plus"), ["1+one"])


@on("crowd")
def thousands_of_steps_and_a_huge_patch_are_within_reach(tab: Tab) -> None:
    same([tab.text("#count"), len(tab.texts(".number"))], ["5,000 steps", 200])
    tab.click(".heading", "./huge")
    assert "more lines left out" in tab.text(".change .note")
    tab.search("file-4999")
    same(tab.texts(".number"), ["5000"])


def main() -> None:
    failed = False
    with chromium() as tab:
        for page, check in CHECKS:
            for tab.width in (DESKTOP, PHONE) if page in sys.argv else ():
                try:
                    tab.open(f"{page}.html")
                    check(tab)
                    same(tab.take_faults(), [])
                except (AssertionError, AttributeError, TypeError):
                    failed = True
                    print(f"{page}, {tab.width} px: {traceback.format_exc(-2)}", file=sys.stderr)
            if page in sys.argv:
                print(page, end=" ")
    sys.exit(failed)


if __name__ == "__main__":
    main()
