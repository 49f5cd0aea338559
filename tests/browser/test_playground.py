import re
import signal
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlparse

import pytest
from playwright.sync_api import expect

from benchmarks import browser
from benchmarks.browser import errors_shown, steps

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def server():
    with browser.playground() as (address, process):
        yield address, process


def press(page, name):
    page.get_by_role("button", name=name).click()


def tab_to(page, control):
    expect(control).to_be_enabled()
    for _ in range(30):
        page.keyboard.press("Tab")
        if control.evaluate("control => control === document.activeElement"):
            return
    pytest.fail("Tab does not reach it")


def uncovered(locator):
    """All of it is in the window, and nothing lies over its middle."""
    return locator.evaluate("""element => {
        const {left, top, right, bottom} = element.getBoundingClientRect();
        const inside = left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight + 1;
        return inside && element.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
    }""")


def until(holds, seconds=90):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@contextmanager
def stopped(process):
    """A server that is too busy to answer."""
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def actions_heard(page):
    return page.evaluate("Bokeh.documents[0].get_model_by_name('outbox').tags[0].heard")


def last_two(page, column):
    """Of the points on the fixed side's loss curve."""
    curve = "Bokeh.documents[0].get_model_by_name('losses-fixed').data"
    return page.evaluate(f"Array.from({curve}.{column}).slice(-2)")


def test_it_trains_pauses_steps_hands_over_and_resets(server, visit):
    page = visit(f"{server[0]}?hand_over=tanh")
    press(page, "Play")
    until(lambda: (errors := errors_shown(page))[1] < min(5, errors[0] / 2))
    press(page, "Pause")
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    paused = steps(page)
    press(page, "Step")
    until(lambda: steps(page) == paused + 1)

    press(page, "Hand over")
    expect(page.locator(".status-fixed")).to_contain_text("relu, then kaf")
    mark = "(span => span.visible && span.location)(Bokeh.documents[0].get_model_by_name('moment-fixed'))"
    until(lambda: page.evaluate(mark) == paused + 1)
    until(lambda: last_two(page, "step") == [paused + 1] * 2)
    before, after = last_two(page, "test_loss")
    assert after > 1.2 * before  # the paper's way makes the loss jump

    page.get_by_label("Way to hand").select_option("exact")
    expect(page).to_have_url(re.compile("hand_over=exact"))
    expect(page.locator(".progress")).to_contain_text("by the paper's way")
    assert "paper's" in page.evaluate("Bokeh.documents[0].get_model_by_name('way-fixed').text")
    press(page, "Reset")
    until(lambda: steps(page) == 0 and not page.evaluate(mark))


def test_a_presets_link_and_the_address_hold_the_settings(server, visit):
    page = visit(server[0])
    page.get_by_role("link", name="bowl").click()
    expect(page.get_by_label("Task")).to_have_value("modular")
    expect(page.locator(".status-fixed")).to_contain_text("Fixed: relu")
    expect(page.get_by_text("kernel activation function")).to_be_visible()
    page.get_by_label("Learned").select_option("fourier")
    expect(page.get_by_text("kernel activation function")).to_be_hidden()
    page.get_by_text("Freeze the shapes").tap()
    expect(page).to_have_url(re.compile("task=modular.*learned=fourier.*frozen=1"))
    other = visit(page.url)
    expect(other.locator(".status-learned")).to_contain_text("fourier")
    expect(other.get_by_role("checkbox")).to_be_checked()
    other.get_by_label("Task").select_option("picture")
    expect(other.get_by_role("slider", name="Width", exact=True)).to_have_value("48")
    expect(other.get_by_role("slider", name="Learning rate")).to_have_attribute("aria-valuetext", "0.01")


def test_each_tab_has_its_own_race_which_stops_with_it(server, visit):
    def busy():  # the server's share of a core, over a second
        ticks = []
        for pause in (1, 0):
            ticks.append(sum(map(int, Path(f"/proc/{server[1].pid}/stat").read_text().split()[13:15])))
            time.sleep(pause)
        return (ticks[1] - ticks[0]) / 100

    first, second = visit(server[0]), visit(server[0])
    press(first, "Play")
    until(lambda: steps(first) > 0)
    assert steps(second) == 0
    if Path("/proc").exists():
        training = busy()
        first.close()
        until(lambda: busy() < training / 5, 10)


@pytest.mark.parametrize(
    "path, words, slider",
    [
        ("?widht=16", ["“widht=16”", "uses width=8"], "Width"),
        ("?learning_rate=0.5", ["“learning_rate=0.5”", "uses rate=0.03"], "Width"),
        ("?width=100000&task=<img src=x>", ["<img src=x>", "task=spirals", "uses width=128"], "Width"),
        ("shape?basis=kfa&h=500", ["“basis=kfa”", "uses basis=fourier", "“h=500”", "uses h=2"], "Step h"),
    ],
)
def test_a_note_says_what_was_ignored_until_that_is_mended(path, words, slider, server, visit):
    page = visit(server[0] + path, width=390)
    for each in words:
        expect(page.locator("#notes")).to_contain_text(each)
    assert not page.locator("img").count()
    page.get_by_role("slider", name=slider, exact=True).click(position={"x": 60, "y": 12})
    expect(page.locator("#notes")).to_be_empty()


def test_on_a_phone_both_errors_the_rate_and_the_message_are_in_one_view(server, visit):
    page = visit(f"{server[0]}?task=picture&width=8", width=390, height=720)
    rate, play = page.get_by_role("slider", name="Learning rate"), page.get_by_role("button", name="Play")
    play.tap()
    rate.press("End")
    expect(page.locator(".progress")).to_contain_text("Diverged")
    expect(play).to_be_disabled()
    for top in (0, 900, 9000):
        page.evaluate(f"scrollTo(0, {top})")
        assert all(map(uncovered, [rate, *map(page.locator, [".status-fixed", ".status-learned", "#news"])]))
    press(page, "Reset")
    expect(play).to_be_enabled()
    assert steps(page) == 0


def test_the_keyboard_plays_pauses_and_keeps_its_focus(server, visit):
    page = visit(server[0], width=390, height=720)
    tab_to(page, page.get_by_role("button", name="Play"))
    for label in ("Pause", "Play"):
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name=label)).to_be_focused()

    tab_to(page, page.get_by_role("slider", name="Learning rate"))
    for key, rate in [("ArrowRight", "0.1"), ("ArrowLeft", "0.03")]:  # and so back to the default
        for _ in range(3):
            page.keyboard.press(key)
        expect(page).to_have_url(re.compile(f"rate={rate}&"))

    hand_over = page.get_by_role("button", name="Hand over")
    tab_to(page, hand_over)
    page.keyboard.press("Space")
    expect(hand_over).to_be_disabled()
    expect(hand_over).to_be_focused()


def test_a_slider_moves_the_one_activation(server, visit):
    page = visit(f"{server[0]}shape?basis=kaf&w=0,0,0,0,0,0,0,0,0&h=1")
    expect(page.locator(".miss")).to_contain_text("at most 0.")
    assert "bumps" in page.inner_text("main") and "waves" not in page.inner_text("main")
    page.get_by_role("slider", name="bump at -3").press("ArrowRight")
    expect(page).to_have_url(re.compile("basis=kaf&w=0.01,0.00"))
    expect(page.locator(".miss")).to_contain_text("at most 0.00")
    page.get_by_label("Basis").select_option("fourier")
    expect(page.get_by_text("In the waves")).to_be_visible()
    press(page, "Start as zero")
    expect(page).to_have_url(re.compile("basis=fourier&w=0.00,0.00"))


@pytest.mark.parametrize("path", ["", "shape"])
def test_it_fits_a_phone_and_each_control_has_a_name_and_shows_when_focused(path, server, visit):
    page = visit(server[0] + path, width=390, height=600)
    expect(page.get_by_role("combobox").first).to_be_enabled()
    for width in (390, 320):
        page.set_viewport_size({"width": width, "height": 600})
        page.wait_for_function("document.documentElement.scrollWidth <= innerWidth")
        cut = "parts => parts.filter(part => part.scrollWidth > part.clientWidth).map(part => part.innerText)"
        assert page.locator("figcaption, button, .slider").evaluate_all(cut) == []
    controls = page.locator("input:visible, select, button").all()
    controls[-1].focus()
    for control in reversed(controls):  # upwards, where the bar at the top could cover them
        expect(control).to_be_focused()
        expect(control).to_have_accessible_name(re.compile(r"\w"))
        assert uncovered(control)
        page.keyboard.press("Shift+Tab")


def test_a_headline_goes_when_the_race_is_another_and_returns_with_its_own(server, visit):
    page = visit(server[0])
    headline, box = page.locator("#point"), page.get_by_role("checkbox")
    expect(headline).not_to_be_empty()
    place = box.bounding_box()
    box.check()
    expect(headline).to_be_empty()
    assert box.bounding_box() == place
    press(page, "Step")
    box.uncheck()
    expect(page).to_have_url(re.compile("frozen=0"))
    until(lambda: steps(page) == 1)
    expect(headline).to_be_empty()
    press(page, "Reset")
    expect(headline).not_to_be_empty()
    press(page, "Hand over")
    expect(headline).to_be_empty()


def test_a_run_that_diverges_shows_its_numbers_and_its_last_network(server, visit):
    page = visit(f"{server[0]}?task=picture&width=8&rate=100")
    largest = "Math.max(...Bokeh.documents[0].get_model_by_name('image-fixed').data.image[0].map(Math.abs))"
    assert steps(page) == 0 and page.evaluate(largest) < 10
    press(page, "Step")
    expect(page.locator("#news")).to_contain_text("fixed side")
    for loss in last_two(page, "train_loss"):
        assert f"{loss:.3g}" in page.inner_text("#news")
    assert page.evaluate(largest) > 100


@pytest.mark.parametrize(
    "path, slider, end", [("?task=modular&width=2", "Width", 62), ("shape?h=1", "Step h", 1.6)]
)
def test_of_the_moves_that_wait_for_the_server_only_the_latest_is_sent(path, slider, end, server, visit):
    page = visit(server[0] + path)
    control = page.get_by_role("slider", name=slider, exact=True)
    expect(control).to_be_enabled()
    control.focus()
    with stopped(server[1]):
        for _ in range(60):
            page.keyboard.down("ArrowRight")  # with no release between them, these are repeats
    expect(page).to_have_url(re.compile(f"(width|&h)={end}"))
    assert actions_heard(page) == 2  # the first move, and the last


def test_a_held_key_queues_no_steps_but_each_press_counts_and_keeps_its_turn(server, visit):
    page = visit(server[0])
    step = page.get_by_role("button", name="Step")
    expect(step).to_be_enabled()
    step.focus()
    with stopped(server[1]):
        for _ in range(20):
            page.keyboard.down("Enter")
        page.keyboard.up("Enter")
        page.get_by_role("slider", name="Width", exact=True).press("ArrowRight")
        for _ in range(3):
            step.press("Enter")
    expect(page).to_have_url(re.compile("width=9"))
    assert steps(page) == 3 and actions_heard(page) == 5


@pytest.mark.parametrize(
    "path, button, stays", [("shape?w=99", "Start as tanh", False), ("?rat=1", "Step", True)]
)
def test_a_button_removes_the_note_if_it_changes_the_settings(path, button, stays, server, visit):
    page = visit(server[0] + path)
    expect(page.locator("#notes")).not_to_be_empty()
    press(page, button)
    until(lambda: actions_heard(page) == 1)
    assert bool(page.inner_text("#notes")) == stays


def test_each_page_has_our_title_and_links_that_work_behind_a_slash(server, visit):
    for link in ("One activation", "Train"):
        page = visit(server[0] + "shape/")
        expect(page.get_by_label("Basis")).to_be_enabled()
        with page.expect_navigation():
            page.get_by_role("link", name=link).click()
        page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")  # Bokeh has set its title by then
        assert page.title() == f"{link} | minigrad"


def test_a_tab_that_outlives_its_server_says_so_and_loads_again(visit):
    with browser.playground() as (address, _):
        page = visit(f"{address}?width=4", width=390, height=720)
        press(page, "Play")
        expect(page.get_by_role("button", name="Pause")).to_be_visible()
        page.evaluate("scrollTo(0, 900)")
    expect(page.get_by_role("alert")).to_contain_text("connection to the server is lost")
    expect(page.get_by_role("button", name="Play")).to_be_disabled()
    page.set_viewport_size({"width": 420, "height": 720})  # the plots change, with nobody to tell
    assert uncovered(page.get_by_role("alert"))
    with browser.playground(urlparse(address).port):
        page.get_by_role("link", name="load the page again").click()
        assert steps(page) == 0 and page.get_by_role("slider", name="Width", exact=True).input_value() == "4"
        expect(page.get_by_role("alert")).to_be_hidden()


def test_it_listens_on_loopback_alone(server):
    if not Path("/proc/net/tcp").exists():
        pytest.skip("reads Linux's table of sockets")
    port = urlparse(server[0]).port
    tables = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
    assert re.findall(rf"(\w+):{port:04X} \w+:0000 0A", tables) == ["0100007F"]


def test_a_dragged_slider_changes_its_setting(server, visit):
    page = visit(server[0])
    handle = page.get_by_role("slider", name="Learning rate")
    expect(handle).to_be_enabled()
    handle.hover()
    page.mouse.down()
    page.mouse.move(0, handle.bounding_box()["y"], steps=5)
    page.mouse.up()
    expect(page).to_have_url(re.compile("width=8&rate=0.0001&"))
