"""The page, in headless Chromium."""

import shutil

import numpy as np
import pytest
import soundfile

from earmark import EarmarkWarning, Index, Timeline
from earmark.formats import write_index, write_timeline
from earmark.report.page import write_page

RATE = 16_000
CLICKS = [0.5, 19.99, 20.01, 44.9]
WORDS = [(n / 10, n / 10 + 0.08, {300: "Émile,"}.get(n, f"w{n}")) for n in range(450)]
SHOW = Index(
    45,
    {
        "classes": Timeline([(0, 19.8, "speech"), (19.8, 20.3, "music"), (20.3, 45, "speech")]),
        "speakers": Timeline([(0, 15, "speaker-1"), (15, 45, "speaker-2")]),
        "words": Timeline(WORDS),
    },
)


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Open a file. Any error, dialog or request for something else fails the test."""
    page, faults = browser.new_page(viewport={"width": 1200, "height": 700}, offline=True), []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request))
    yield lambda path, suffix="": page.goto(path.as_uri() + suffix) and page
    page.close()
    assert faults == []


@pytest.fixture(scope="module")
def show(tmp_path_factory):
    folder, samples = tmp_path_factory.mktemp("show"), np.zeros(45 * RATE)
    samples[[round(time * RATE) for time in CLICKS]] = 0.9
    soundfile.write(folder / "show.wav", samples, RATE)
    write_index(SHOW, folder / "show.json")
    write_page(SHOW, folder / "show.html", audio=folder / "show.wav")
    return folder


def until(page, condition):
    # The page's policy forbids the `eval` that `wait_for_function` would use.
    for _ in range(1000):
        if page.evaluate(condition):
            return
        page.wait_for_timeout(20)
    pytest.fail(f"never true: {condition}")


def click(page, time, lane=None):
    x, y = page.evaluate(
        "([t, n]) => [(t - view.start) / view.span * view.width, lanes[n]?.top + 9 || 60]",
        [time, lane],
    )
    page.click("#stage", position={"x": x, "y": y})


def test_the_sound_is_in_time_in_every_piece(visit, show):
    page = visit(show / "show.html")
    loudest = """async (time) => {
        await pieces.load(pieces.at(time));
        const near = [...pieces.samples(time - 0.015, 480, time)].map(Math.abs);
        return near.indexOf(Math.max(...near)) - 240;
    }"""
    assert [page.evaluate(loudest, time) for time in CLICKS] == [0] * len(CLICKS)


def test_a_click_on_a_segment_plays_just_that(visit, show):
    page = visit(show / "show.html")
    page.evaluate("""() => {
        const start = AudioBufferSourceNode.prototype.start;
        window.played = [];
        AudioBufferSourceNode.prototype.start = function (...given) {
            played.push(given);
            start.apply(this, given);
        };
    }""")
    click(page, 20.05, lane=0)
    until(page, "played.length === 2 && !player.playing")
    (first, *before), (second, *after) = page.evaluate("played")
    assert [second - first, *before, *after] == pytest.approx([0.2, 19.925, 0.2, 0.125, 0.3])
    assert page.inner_text("#clock") == "0:19.80"


def test_the_transcript_follows_the_sound(visit, show):
    page = visit(show / "show.html")
    click(page, 40)
    until(page, "player.time > 40.5")
    page.keyboard.press("Space")
    until(page, "$('text').scrollTop > 0")
    assert page.inner_text(".now") == f"w{int(page.evaluate('player.time + 1e-4') * 10)}"
    page.get_by_text("w390", exact=True).click()
    assert page.evaluate("[player.rest, player.playing]") == [39, True]


def test_zooming_moving_and_finding(visit, show):
    page = visit(show / "show.html", "#t=12.5")
    assert page.inner_text("#clock") == "0:12.50"
    page.click("#fit")
    page.click("#in")
    start, span = page.evaluate("[view.start, view.span]")
    assert (span, start < 12.5 < start + span) == (22.5, True)
    page.drag_and_drop(
        "#stage", "#stage", source_position={"x": 500, "y": 60}, target_position={"x": 300, "y": 60}
    )
    assert page.evaluate("view.start") > start + 3
    assert not page.evaluate("player.playing")
    page.fill("#search", "w299 emile w301")
    page.keyboard.press("Enter")
    assert (page.inner_text("#matches"), page.inner_text("#clock")) == ("1 of 1", "0:29.90")


def test_the_spectrogram_shows_a_tone_at_its_height(visit, tmp_path):
    tone = 0.5 * np.sin(2 * np.pi * 2000 * np.arange(RATE) / RATE)
    write_page(Timeline(), tmp_path / "a.html", audio=tone, source_rate=RATE)
    brightest = """() => {
        const { data } = $("canvas").getContext("2d").getImageData(500, 20, 1, 140);
        const greens = data.filter((_, n) => n % 4 === 1);
        return greens[5] < 60 && greens.indexOf(Math.max(...greens));
    }"""
    until(page := visit(tmp_path / "a.html"), brightest)
    height = np.log1p(2000 / 700) / np.log1p(8000 / 700)
    assert page.evaluate(brightest) == pytest.approx(140 * (1 - height), abs=2)


def test_errors_and_totals(visit, cli, show, tmp_path):
    turns = Timeline([(0, 20, "Anna"), (20, 45, "Ben")])
    write_timeline(turns, tmp_path / "show.rttm")
    said = " ".join("cat" if n == 7 else word for n, (*_, word) in enumerate(WORDS))
    write_timeline(Timeline([(0, 45, said)]), tmp_path / "show.srt")
    run = cli("report", show / "show.json", "--reference", tmp_path, "-o", tmp_path / "out")
    assert run.status == 0
    page = visit(tmp_path / "out/show.html")
    errors = [" ".join(text.split()) for text in page.locator(".mistake").all_inner_texts()]
    assert errors == ["0:00.7 cat → w7 words", "0:15.0 Anna → speaker-2 speakers"]
    assert "10.8%" in page.inner_text("#figures")  # 4.75 s of 44
    assert page.inner_text(".mistaken") == "w7"
    assert page.locator("button.row", has_text="music").inner_text().split()[-3:] == [
        "500",
        "ms",
        "1%",
    ]
    for _ in range(2):
        page.keyboard.press("n")
    assert page.evaluate("player.rest") == 15


def test_labels_and_names_stay_text(visit, cli, tmp_path):
    odd = "</script><!--<img src=x onerror=alert(1)>{style}&amp;\u2028\"'"
    name = "<img src=x onerror=alert(1)>{hash}"
    tier = Timeline([(0, 1, odd), (1, 2, "__proto__")])
    write_index(Index(2, {"words": tier, "speakers": tier, odd: tier}), tmp_path / f"{name}.json")
    run = cli("report", tmp_path / f"{name}.json")
    assert (run.status, "--audio" in run.err) == (0, True)
    page = visit(tmp_path / f"{name}.html")
    page.hover("#stage", position={"x": 50, "y": 35})
    assert page.title() == page.text_content("h1") == name
    assert all(odd in page.text_content(part) for part in ("#text", "#panels", "#names", "#tip"))
    assert page.locator("img").count() == 0


def test_a_model_shows_its_rehearsal(visit, cli, tmp_path):
    from earmark.events import Takes, learn, synthetic

    takes = synthetic.play(["click", "pluck"] * 3, 32_000, seed=0)
    learn(Takes.cut(*takes, source_rate=32_000)).save(tmp_path / "mine.earmark")
    assert cli("report", tmp_path / "mine.earmark").status == 0
    page = visit(tmp_path / "mine.html")
    rows = [text.split()[:2] for text in page.locator("tr").all_inner_texts()]
    assert rows == [["Class", "Takes"], ["click", "3"], ["pluck", "3"]]
    page.locator(".chip").last.click()
    assert page.evaluate("player.rest === lanes[0].start[5]")


def test_an_empty_recording(visit, tmp_path):
    write_page(Index(0, {}), tmp_path / "a.html", audio=np.zeros(0), source_rate=RATE)
    assert visit(tmp_path / "a.html").is_disabled("#play")


def test_the_sound_can_be_left_out(cli, show, tmp_path):
    cli("report", show / "show.json", show / "show.wav", "--no-sound", "-o", tmp_path / "a.html")
    text = (tmp_path / "a.html").read_text()
    assert '"peaks"' in text
    assert 'class="piece"' not in text
    assert str(show) not in text


def test_audio_that_is_too_short_is_pointed_out(tmp_path):
    with pytest.warns(EarmarkWarning, match="labels run to 45 s, the audio to 1 s"):
        write_page(SHOW, tmp_path / "a.html", audio=np.zeros(RATE), source_rate=RATE)


def test_nothing_else_is_overwritten(cli, tmp_path):
    write_index(SHOW, tmp_path / "notes.json")
    (tmp_path / "notes.html").write_text("mine")
    for options in ([], ["-o", tmp_path / "notes.json"]):
        assert cli("report", tmp_path / "notes.json", *options).status == 1
    assert (tmp_path / "notes.html").read_text() == "mine"
