import re
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks import browser
from benchmarks.browser import errors_shown, steps

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def server():
    with browser.playground() as (address, process):
        yield address, process


def press(page, name):
    page.get_by_role("button", name=name).click()


def until(holds, seconds=90):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.2)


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
    time.sleep(1)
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
    press(page, "Reset")
    until(lambda: steps(page) == 0 and not page.evaluate(mark))


def test_a_presets_link_and_the_address_hold_the_settings(server, visit):
    page = visit(server[0])
    page.get_by_role("link", name="bowl").click()
    expect(page.get_by_label("Task")).to_have_value("modular")
    page.get_by_label("Learned").select_option("fourier")
    page.get_by_role("checkbox").check()
    expect(page).to_have_url(re.compile("task=modular.*learned=fourier.*frozen=1"))
    other = visit(page.url)
    expect(other.locator(".status-learned")).to_contain_text("fourier")
    expect(other.get_by_role("checkbox")).to_be_checked()


def test_each_tab_has_its_own_race_which_stops_with_it(server, visit):
    def busy():  # the server's share of a core, over two seconds
        ticks = []
        for pause in (2, 0):
            ticks.append(sum(map(int, Path(f"/proc/{server[1].pid}/stat").read_text().split()[13:15])))
            time.sleep(pause)
        return (ticks[1] - ticks[0]) / 200

    first, second = visit(server[0]), visit(server[0])
    press(first, "Play")
    until(lambda: steps(first) > 0)
    assert steps(second) == 0
    if Path("/proc").exists():
        training = busy()
        first.close()
        until(lambda: busy() < training / 5, 10)


def test_sizes_from_the_address_are_limited_and_its_text_stays_out(server, visit):
    page = visit(f"{server[0]}?width=100000&task=<img src=x>&order=nan")
    expect(page.get_by_text("not allowed for: task, width, order")).to_be_visible()
    expect(page.locator(".status-learned")).to_contain_text("17,194 parameters")
    assert not page.locator("img").count()


def test_a_run_that_diverges_says_so_and_can_be_reset(server, visit):
    page = visit(f"{server[0]}?task=picture&rate=100")
    press(page, "Play")
    expect(page.locator(".progress")).to_contain_text("Diverged")
    press(page, "Reset")
    expect(page.get_by_role("button", name="Play")).to_be_enabled()
    until(lambda: steps(page) == 0)


def test_a_slider_moves_the_one_activation(server, visit):
    page = visit(f"{server[0]}shape?basis=kaf&w=0,0,0,0,0,0,0,0,0&h=1")
    expect(page.locator(".miss")).to_contain_text("at most 0.")
    page.get_by_role("slider").first.press("ArrowRight")
    expect(page).to_have_url(re.compile("basis=kaf&w=0.01,0.00"))
    expect(page.locator(".miss")).to_contain_text("at most 0.00")


@pytest.mark.parametrize("path", ["", "shape"])
def test_it_fits_a_phone(path, server, visit):
    page = visit(server[0] + path, width=390)
    page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_it_listens_on_loopback_alone(server):
    if not Path("/proc/net/tcp").exists():
        pytest.skip("reads Linux's table of sockets")
    port = int(server[0].split(":")[2].strip("/"))
    tables = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
    assert re.findall(rf"(\w+):{port:04X} \w+:0000 0A", tables) == ["0100007F"]


def test_a_dragged_slider_changes_its_setting(server, visit):
    page = visit(server[0])
    handle = page.get_by_role("slider").nth(1)
    handle.hover()
    page.mouse.down()
    page.mouse.move(0, handle.bounding_box()["y"], steps=5)
    page.mouse.up()
    expect(page).to_have_url(re.compile("width=8&rate=0.0001&"))
