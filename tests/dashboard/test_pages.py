"""The web inspector, in Chromium, beside a live server."""

import base64
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.servers import fetch, inspector
from tests.support import born, cat_body, live, live_as_cat, require

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
AWKWARD = "<script>alert('猫')</script>&name=\""

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def address(shared_server):
    with inspector(shared_server.db) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    chromium = require(
        shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium is not installed"
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser, address, population):
    """Opens an animat's page from the list. Script errors, dialogs and foreign requests fail the test."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on(
        "request", lambda request: request.url.startswith(f"http://{address}/") or faults.append(request.url)
    )

    def go(*links):
        page.goto(f"http://{address}/?population={population}")
        for link in links:
            page.get_by_role("link", name=link, exact=True).click()
            page.wait_for_load_state()
        return page

    yield go
    page.close()
    assert faults == []


def cells(page, within="main"):
    return [row.locator("td").all_inner_texts() for row in page.locator(f"{within} tbody tr").all()]


def test_needs_and_curves_follow_a_live_animat(visit, server, shared_server, population):
    tom = server.animat("tom", **cat_body(), seed=1)
    live_as_cat(life := tom.session(), 300)
    tom.sync()
    page = visit("tom")
    expect(page.locator("#tick")).to_have_text("300")
    live_as_cat(life, 299)
    life.step(set(), {"energy": 0.35})
    expect(page.locator("#tick")).to_have_text("600")
    expect(page.locator("#needs b")).to_have_text("0.35")
    plot = page.locator("[data-title=Concepts] .js-plotly-plot")
    stored = shared_server.sql(
        "SELECT concepts FROM learning_progress WHERE population = :p ORDER BY tick", p=population
    )
    assert plot.evaluate("plot => [...plot._fullData[0].y]") == [concepts for (concepts,) in stored]


def test_rules_sort_and_what_if_decides_as_the_server_does(visit, server, shared_server, population):
    live(tom := server.animat("tom", **cat_body(), seed=1, discount=0.9), 1500)
    [(concept, q)] = shared_server.sql(
        "SELECT concept, q FROM best_actions WHERE population = :p ORDER BY q DESC, concept LIMIT 1",
        p=population,
    )
    assert cells(visit("tom", "Rules", "q"))[0][::3][:2] == [concept, f"{q:.3f}"]

    page, seen = visit("tom", "What if"), set()
    for sensor in "fish", "green":
        with page.expect_navigation():
            page.get_by_label(sensor, exact=True).click()
        why = tom.explain(seen := seen | {sensor})
        expect(page.locator("#action")).to_have_text(why.action)
        assert [row[0] for row in cells(page, "#top-active")] == [concept.text for concept in why.concepts]
    assert why.action == "eat"
    expect(page.locator("#graph .point").first).to_be_visible()


def test_an_explorers_features_and_links(visit, server, shared_server, population):
    live(born(server, "robot", "explorer"), 3000)
    page = visit("robot", "Places")
    for part, column in ("features", 1), ("links", 0):
        stored = shared_server.sql(f"SELECT moves FROM explorer_{part} WHERE population = :p", p=population)
        shown = {(row[column],) for row in cells(page, f"#{part}-table")}
        assert shown <= set(stored)
        assert len(shown) == min(25, len(stored)) > 0


def test_names_stay_text_and_lists_are_paged(visit, server):
    odd = server.animat(AWKWARD, sensors=[AWKWARD], needs=[AWKWARD], actions=[AWKWARD, "b"], learner="merge")
    with odd.session("life") as life:
        for tick in range(150):
            life.step({AWKWARD}, {AWKWARD: tick % 2})
    for number in range(30):
        odd.fork(f"copy {number:02}")
    expect(visit(AWKWARD).locator("#needs h2")).to_have_text(AWKWARD)
    assert cells(visit(AWKWARD, "Rules"))[0][:2] == [AWKWARD, AWKWARD]
    with (page := visit(AWKWARD, "What if")).expect_navigation():
        page.get_by_role("checkbox").click()
    assert cells(page, "#top-active")[0][0] == AWKWARD
    assert [row[0] for row in cells(visit("Next →"))] == [f"copy {number}" for number in range(24, 30)]


def test_tokens_and_the_host_header_guard_it(shared_server, server, population, tmp_path):
    born(server, "tom", "merge")
    (tmp_path / "tokens").write_text(f"{'t' * 16} read-only {population}\n")
    token = {"Authorization": "Basic " + base64.b64encode(b"me:" + b"t" * 16).decode()}
    with inspector(shared_server.db, "--tokens", tmp_path / "tokens") as address:
        assert fetch(address, "/")[0] == 401
        assert ">tom<" in fetch(address, "/", **token)[1]
        assert fetch(address, "/?population=default", **token)[0] == 403
        assert fetch(address, "/", Host="elsewhere.invalid", **token)[0] == 400
