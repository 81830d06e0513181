"""The web app and the report, in real Chromium."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from mock_llm import error
from playwright.sync_api import expect, sync_playwright
from served import BAD, GOOD, eventually, rate

import ragvet
from ragvet.diagnosis.advice import NEXT_STEPS

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script> {{ 7 * 7 }} costs 3."
SECTIONS = ("/", "/compare", "/review", "/judges", "/live", "/experiments", "/releases")


@pytest.fixture
def browse():
    """Opens a page in a browser of its own. Nothing may go wrong in it, and nothing may be fetched from elsewhere."""
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.getenv("CI") else pytest.skip)("install chromium")
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def open_page(url, **options):
            page = browser.new_context(**options).new_page()
            page.on(
                "console", lambda said: said.type == "error" and "401" not in said.text and problems.append(said.text)
            )
            page.on("pageerror", problems.append)
            page.on("dialog", problems.append)
            page.on(
                "request",
                lambda asked: asked.url.startswith(("http://127.0.0.1", "file:")) or problems.append(asked.url),
            )
            page.goto(url)
            return page

        yield open_page
        browser.close()
    assert problems == []


@pytest.fixture
def runs(llm):
    """`new` breaks a dozen answers that `old` got right."""

    def cases(broken):
        rows = [
            (BAD if n < broken else GOOD)
            | {"id": n, "question": f"When does shop {n} open?", "reference": GOOD["answer"]}
            for n in range(80)
        ]
        rows[0]["answer"] = MARKUP if broken else GOOD["answer"]
        return [
            *rows,
            {"id": "a/b?", "question": "Where is the café?", "contexts": ["Unrelated."], "answer": "Sorry."} | miss,
        ]

    miss, corpus = {"evidence": "The café is upstairs."}, [{"id": "c1", "text": "The café is upstairs."}]
    ragvet.evaluate(cases(0), name="old", corpus=corpus)
    ragvet.evaluate(cases(12), name="new", corpus=corpus)


def check(page):
    serious = [v for v in Axe().run(page).response["violations"] if v["impact"] in ("serious", "critical")]
    assert [(v["id"], v["nodes"][0]["html"]) for v in serious] == [], page.url
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url


def press(page, *keys):
    with page.expect_navigation():
        for key in keys:
            page.keyboard.press(key)


def test_from_the_top_cause_to_a_case_and_into_an_eval_set(runs, serve, browse, cli):
    page = browse(serve().url)
    page.get_by_role("link", name="new", exact=True).click()
    page.locator(".first a").first.click()
    expect(page.locator("#cases h2")).to_contain_text("unfaithful · unsupported")
    expect(page.locator("#cases td a")).to_have_count(12)
    page.get_by_role("link", name="When does shop 0 open?").click()
    expect(page.locator("mark.unsupported")).to_contain_text(MARKUP)
    expect(page.locator("main img, main script")).to_have_count(0)
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_role("status")).to_have_text("This case is in regressions@1.")
    cli("dataset", "export", "regressions", "set.json")
    assert json.loads(Path("set.json").read_text()) == [
        {"id": "0", "group": "0", "question": "When does shop 0 open?", "reference": GOOD["answer"]}
    ]

    page.get_by_role("link", name="new", exact=True).click()
    page.get_by_role("link", name="Next cases").click()
    expect(page.locator("#cases td a")).to_have_count(31)
    for text, found in (("question", 0), ("100%", 0), ("CAFé", 1)):
        page.get_by_role("searchbox").fill(text)
        press(page, "Enter")
        expect(page.locator("#cases td a")).to_have_count(found)
    page.locator("#cases td a").click()
    expect(page.locator("main .note")).to_contain_text("The café is upstairs.")


def test_labelling_by_keyboard_moves_the_estimate(runs, serve, browse):
    address = f"{serve().url}/review/new"
    page = browse(address)
    faithful = page.locator("#estimates li", has_text="faithful")
    before = faithful.locator("strong").inner_text()
    with page.expect_navigation():
        page.get_by_role("button", name="Start").click()
    first = page.locator("#question").inner_text()
    expect(page.locator("main mark, main .badge")).to_have_count(0)
    assert browse(address).locator("#question").inner_text() != first

    press(page, "a")
    expect(page.locator("#undo")).to_contain_text("retrieved: the judge")
    press(page, "u")
    expect(page.locator("#question")).to_have_text(first)
    assert not ragvet.load_run("new").results.labelled.any()
    for number in range(11):
        press(page, "y", "yn"[number % 2], "s", "k", "y", "y", "Enter")
    expect(faithful).to_contain_text(re.compile("corrected by 1[01] labels"))
    assert faithful.locator("strong").inner_text() != before
    cases = ragvet.load_run("new").cases
    assert (cases["label_faithful"].sum(), cases["label_relevant"].sum()) == (6, 11)


def test_comparing_runs_and_halting_a_release(runs, serve, browse):
    server = serve()
    page = browse(f"{server.url}/compare")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("main")).to_contain_text("Generation moved.")
    expect(page.locator("#broken .pair").first.locator("mark")).to_have_class(["supported", "unsupported"])

    server.call("/v1/releases", {"name": "r", "baseline": "old", "candidate": "old"})
    page.get_by_role("link", name="Releases").click()
    page.get_by_role("link", name="r", exact=True).click()
    assert server.post("/releases/r", data={"action": "halt", "reason": "Forged", "csrf": "x"}).status_code == 403
    page.get_by_label("Reason").fill(MARKUP)
    page.get_by_role("button", name="Halt").click()
    expect(page.locator("h1")).to_contain_text("halted")
    expect(page.locator("main")).to_contain_text(MARKUP)
    assert server.call("/v1/allocations")["r"]["shares"]["candidate"] == 0


def test_a_degraded_release_is_reviewed_in_the_browser(runs, llm, serve, browse):
    llm.fault = lambda request: error(401)
    for name in ("before", "after"):
        with pytest.raises(ragvet.JudgeDownError):
            ragvet.evaluate([GOOD | {"question": f"Is {n} open?"} for n in range(9)], name=name)
    server = serve()
    server.call(
        "/v1/releases", {"name": "r", "baseline": "before", "candidate": "after", "policy": {"review_cases": 3}}
    )
    first, *_ = server.call("/v1/releases/r/review")["cases"]
    waiting = server.call("/v1/releases/r/review", [{"id": first["id"], "faithful": True}])["waiting"]
    assert waiting == ["People have reviewed 1 of 3 cases."]
    page = browse(f"{server.url}/review")
    with page.expect_navigation():
        page.get_by_role("link", name="r", exact=True).click()
    for _ in range(2):
        press(page, "a")
    expect(page.locator("h1")).to_contain_text("canary")


def test_signing_in(runs, serve, browse, cli):
    tokens = {role: cli("token", "create", role, "--role", role).out.strip() for role in ("ingest", "review")}
    server = serve()
    page = browse(f"{server.url}/runs/new?cause=unfaithful")
    check(page)
    page.get_by_label("Token").fill(tokens["ingest"])
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_label("Token").fill(tokens["review"])
    press(page, "Enter")
    assert page.url == f"{server.url}/runs/new?cause=unfaithful"
    assert tokens["review"] not in str(page.context.cookies())
    assert page.request.get(f"{server.url}/v1/experiments").status == 401
    cli("token", "revoke", "review")
    page.reload()
    expect(page.locator("h1")).to_have_text("Sign in")


def test_each_empty_page_says_how_to_fill_it(serve, browse):
    page = browse(url := serve().url)
    for path in SECTIONS:
        page.goto(url + path)
        expect(page.locator(".empty pre")).to_contain_text("ragvet")
    check(page)


def test_every_page_is_accessible_in_both_languages_themes_and_widths(runs, serve, browse):
    ragvet.add_labels("new", [{"id": n, "faithful": n > 10, "relevant": True} for n in range(40)])
    ragvet.load_run("new").write_html("report.html", "ko")
    server = serve()
    server.call("/v1/interactions", [BAD | {"id": n, "user_id": n, "thumbs": "down"} for n in range(3)])
    server.call("/v1/releases", {"name": "r", "baseline": "old", "candidate": "old"})
    rate(server, "r", range(1000), {"control": 0.7, "candidate": 0.1})
    eventually(lambda: "<polyline" in server.get("/releases/r").text and "unfaithful" in server.get("/live").text, 60)
    server.call("/v1/interactions", [BAD | {"id": "x", "user_id": "x", "experiment": "r", "variant": "candidate"}])
    eventually(lambda: "What went wrong" in server.get("/releases/r").text, 60)
    paths = [*SECTIONS, "/runs/new", "/runs/new/case?id=1", "/compare?baseline=old&candidate=new", "/review/new?case=1"]
    english = browse(server.url)
    korean = browse(f"{server.url}/?lang=ko&theme=dark", viewport={"width": 390, "height": 800})
    for path in (*paths, "/experiments/r", "/releases/r"):
        for page in (english, korean):
            assert "default-src 'none'" in page.goto(server.url + path).headers["content-security-policy"]
            check(page)
        assert english_in(korean) == [], path
    expect(korean.locator("html")).to_have_attribute("data-theme", "dark")
    korean.goto(Path("report.html").resolve().as_uri())
    assert english_in(korean) == []


def english_in(page):
    """Runs of English words that are neither commands nor the cases' own text."""
    lines = page.locator("body").inner_text().splitlines()
    own = re.compile("shop|café|ragvet|alert|Unrelated")
    return [line for line in lines if re.search(r"[a-z]{2,} [a-z]{2,} [a-z]{2,}", line) and not own.search(line)]


def test_every_text_of_the_templates_has_a_translation():
    folder = Path(ragvet.__file__).parent / "report/html"
    korean = json.loads((folder / "ko.json").read_text("utf-8"))
    templates = "".join(path.read_text("utf-8") for path in folder.glob("templates/*"))
    texts = {text for _, text in re.findall(r"""_\((["'])(.+?)\1""", templates) if not text.endswith(": ")}
    texts |= {*NEXT_STEPS.values(), *(f"cause: {name}" for cause in NEXT_STEPS for name in cause if name)}
    assert texts - korean.keys() == set()
    assert [text for text in korean if set(re.findall("{.*?}", text)) != set(re.findall("{.*?}", korean[text]))] == []


def test_reports_stand_alone_and_say_what_they_leave_out(runs, cli, browse, monkeypatch):
    monkeypatch.setattr("ragvet.report.html.files.MOST_CASES", 10)
    cli("show", "new", "--html", "run.html")
    cli("compare", "old", "new", "--html", "compared.html")
    page = browse(Path("run.html").resolve().as_uri())
    expect(page.locator("h2").first).to_have_text("Fix this first")
    expect(page.locator("main")).to_contain_text("This report shows 10 of the 81 cases")
    expect(page.locator(".card").first).to_have_css("border-radius", "10px")
    page.get_by_text("When does shop 0 open?").click()
    expect(page.locator("details[open] mark.unsupported")).to_contain_text(MARKUP)
    check(page)
    page.goto(Path("compared.html").resolve().as_uri())
    expect(page.locator("main")).to_contain_text("This report shows 5 of the 12 newly broken cases")
    check(page)
    assert ".html" in cli("show", "new", "--html", "run.csv", code=2).err
