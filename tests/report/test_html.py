"""The reports, made by the command line and used in a browser."""

import csv
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import pullback as pb
from pullback.cli.app import run
from pullback.io.inputs import as_recordings
from pullback.report.classification import classification_section
from pullback.report.page import save_report

HOSTILE = '</script><img src=x onerror="window.broken=1"><!-- $\\x$ {{7*7}} &amp; 歩'
# Windows allows no angle brackets or double quotes in the name of a file.
ODD_NAME = "a&lt;b' $_$ {{7}}"
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
QUIET += " --disable-component-update --disable-sync"


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if program is None:
        pytest.skip("these tests need chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET.split())


@pytest.fixture
def opened(browser, tmp_path):
    """Runs a command with --report, and opens the page, which must load nothing and not fail."""
    page, report = browser.new_page(offline=True), tmp_path / "report.html"
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda message: complaints.append(message.text))

    def open_report(*arguments):
        assert run([*arguments, "--report", report]) == 0
        assert report.stat().st_size < 10_000_000
        page.goto(report.as_uri())
        return page

    yield open_report
    assert (requests, complaints) == ([report.as_uri()], [])
    assert page.evaluate("[window.broken, document.images.length]") == [None, 0]
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    page.close()


def write_cases(folder, kind):
    """Two classes that look alike but for their width or smoothness. Case 0 is mislabelled."""
    rng, rows = np.random.default_rng(0), [("path", "class", "is_test")]
    for case in range(16):
        if kind == "recordings":
            name, samples = f"{ODD_NAME}{case}.csv", rng.normal(size=(120, 2))
            samples = samples.cumsum(axis=0) if case % 2 else samples
            samples[40] = np.nan
            np.savetxt(folder / name, samples, delimiter=",", header="a,b", comments="")
        else:
            name, view = f"{ODD_NAME}{case}.tif", 90 * (case % 2)
            masks = pb.Walker.person(case).masks(
                24 if kind == "sequences" else 1, view=view, size=48
            )
            first, *rest = map(Image.fromarray, masks)
            first.save(folder / name, save_all=True, append_images=rest)
        rows.append((name, HOSTILE if case % 2 or case == 0 else "plain", case < 4))
    with (folder / "cases.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder / "cases.csv"


@pytest.mark.parametrize("kind", ["recordings", "shapes", "sequences"])
def test_the_evaluation_shows_scores_confusion_and_mistakes(opened, tmp_path, capsys, kind):
    page = opened("evaluate", write_cases(tmp_path, kind), "--label", "class", "--json")
    metrics = json.loads(capsys.readouterr().out)["metrics"]
    for row, metric in zip(page.locator(".scores tr").all()[1:-1], metrics, strict=True):
        expected = "{metric} {accuracy:.1%} {low:.1%} to {high:.1%} {balanced_accuracy:.1%}"
        assert row.inner_text().split() == expected.format(**metric).split()
        rail, bar = (row.locator(part).bounding_box() for part in (".rail", ".interval"))
        assert (bar["x"] - rail["x"]) / rail["width"] == pytest.approx(metric["low"], abs=0.01)
    assert page.locator(".scores tr").last.inner_text().split()[:2] == ["chance", "75.0%"]
    counts = [int(each or 0) for each in page.locator(".confusion tr + tr td").all_inner_texts()]
    assert counts == np.ravel(metrics[0]["confusion"]).tolist()
    assert page.locator(".mistake").count() == metrics[0]["errors"]

    mistake = page.locator(".mistake", has=page.locator(".query", has_text=f"{ODD_NAME}0."))
    assert mistake.locator("h4").text_content() == f"{HOSTILE} taken for plain"
    _, *neighbours = mistake.locator("small").all_text_contents()
    numbers = [int(name.removeprefix(ODD_NAME).split(".")[0]) for name in neighbours]
    # The three nearest are training cases of its real kind; then comes one of its label.
    assert min(numbers) >= 4
    assert [number % 2 for number in numbers] == [0, 0, 0, 1]
    assert min(path.bounding_box()["width"] for path in mistake.locator("path").all()) > 3


@pytest.fixture
def confused(tmp_path):
    """Three classes whose long names differ at the end. Only the first has a tone, in channel b."""
    rng, names = (
        np.random.default_rng(0),
        [f"a label that goes on and on and ends in {k}" for k in "xyz"],
    )
    X, codes = rng.normal(size=(240, 2, 128)), np.arange(240) % 3
    X[codes == 0, 1] += 2 * np.sin(2 * np.pi * 0.09 * np.arange(128) + rng.uniform(0, 6, (80, 1)))
    X[1, 1] = X[0, 1, ::-1]
    np.savez(tmp_path / "cases.npz", X=X, y=np.take(names, codes), person=np.arange(240) // 60)
    return tmp_path / "cases.npz", names


def test_every_mistake_is_reached_from_its_cell_and_has_its_reason(opened, confused):
    path, names = confused
    page = opened("evaluate", path, "--label", "y", "--group", "person", "--no-baselines")
    assert page.locator(".groups tr").count() == 4
    page.locator(".confusion button[data-pair='1,0']").click()
    reason = page.locator(".mistake", has_text="case 1person").locator(".reason p").inner_text()
    assert "channel 2, at 0.063–0.13 cycles a sample" in reason
    for cell in page.locator(".confusion button").all():
        cell.click()
        while page.locator("#more").is_visible():
            page.locator("#more").click()
        assert page.locator(".mistake:has(figure.right)").count() == int(cell.inner_text())
    tile = page.locator("figure").first
    width = tile.bounding_box()["width"]
    tile.click()
    assert tile.bounding_box()["width"] > 3 * width

    page.set_viewport_size({"width": 390, "height": 700})
    page.locator(".scroll:has(.confusion)").evaluate("node => node.scrollLeft = 500")
    for name, cell in zip(names, page.locator(".confusion th span").all(), strict=True):
        assert cell.inner_text().startswith(name)
        assert cell.evaluate(
            "n => n.scrollWidth <= n.clientWidth && n.getBoundingClientRect().x > 0"
        )


def test_a_confusion_opens_with_what_its_cases_share(opened, tmp_path, rng):
    # On the second day, a is as loud as b.
    levels, day = np.repeat([1, 4, 4, 4], 20), np.repeat(["one", "two"], 40)
    X, y = rng.normal(size=(80, 1, 400)) * levels[:, None, None], np.repeat([*"abab"], 20)
    np.savez(tmp_path / "days.npz", X=X, y=y, day=day, is_test=day == "two")
    page = opened("evaluate", tmp_path / "days.npz", "--label", "y", "--no-baselines")
    page.locator(".confusion button[data-pair='0,1']").click()
    rows = page.locator("#overview .listing tr").all()
    titles, ranks, days, deviations = (row.locator("td").all_inner_texts() for row in rows)
    assert (titles, days) == (["these a", "nearest b", "nearest a"], ["two", "one", "one"])
    assert ranks == ["", "1", "21"]
    assert list(map(float, deviations)) == pytest.approx([4, 4, 1], rel=0.1)
    assert "They are nearer to b than to a" in page.locator("#overview .reason").inner_text()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_the_contrast_that_wcag_asks_for(opened, confused, scheme):
    page = opened("evaluate", confused[0], "--label", "y", "--no-baselines", "--folds", "2")
    page.emulate_media(color_scheme=scheme)

    def luminance(selector, part):
        style = page.locator(selector).first.evaluate(f"node => getComputedStyle(node).{part}")
        levels = np.array(re.findall(r"\d+", style)[:3], float) / 255
        linear = np.where(levels < 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722] + 0.05

    papers = [luminance(each, "backgroundColor") for each in ("section", "body")]
    assert (papers[0] < 0.1) == (scheme == "dark")
    for selector in ("h2", ".note", "figure.right", "figure.wrong"):
        assert np.abs(np.log(luminance(selector, "color") / np.array(papers))).min() > np.log(4.5)


def test_five_thousand_mistakes_fit_in_ten_megabytes(tmp_path, rng):
    count, tested = 20_000, np.arange(5000)
    cases, y = as_recordings(rng.normal(size=(count, 7, 300)).astype("f4")), np.arange(count) % 2
    near = {case: 5000 + (3 * case + np.arange(3)) for case in tested.tolist()}
    details = near, dict.fromkeys(near, np.ones(3)), dict.fromkeys(near, np.ones((8, 7)))
    parts = tested, 0 * tested, None, y[tested], {"learned": 1 - y[tested]}, ()
    result = pb.Evaluation("a split", np.arange(2), *parts, *details)
    save_report(tmp_path / "large.html", "", classification_section("", result, cases, y, "y"))
    assert (tmp_path / "large.html").stat().st_size < 10_000_000


def drawn(page, which):
    data = page.locator(which).get_attribute("d")
    return np.array(data.replace("M", " ").replace("Z", " ").split(), float).reshape(-1, 2)


def drag(page, slider, share):
    slider.scroll_into_view_if_needed()
    box = slider.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()


@pytest.fixture
def walks(tmp_path):
    """A saved metric of two walks, the second with a hostile name and an empty frame."""
    masks = [pb.Walker.person(number).masks(frames=8, size=48) for number in range(2)]
    masks[1][2] = False
    metric = pb.ShapeMetric(turning=None).fit(masks)
    metric.names_ = np.array(["first", HOSTILE])
    pb.save(metric, tmp_path / "walks.pb")
    return tmp_path / "walks.pb"


def test_a_slider_moves_the_outline_along_its_mode(opened, walks):
    page = opened("modes", walks, "--sequence", "0", "--frame", "0", "--count", "3")
    assert page.locator(".mode").count() == 3
    metric = pb.load(walks)
    local = metric.at(metric.training_shape(0, 0))
    rest = drawn(page, "#rest")
    np.testing.assert_array_equal(drawn(page, "#moved"), rest)
    scale = np.ptp(local.shape.points[:, 1]) / np.ptp(rest[:, 1])
    np.testing.assert_allclose(scale * rest + local.shape.centroid, local.shape.points, atol=0.01)

    drag(page, page.get_by_label("mode 2", exact=True), 0.9)
    drag(page, page.get_by_label("mode 3", exact=True), 0.2)
    deviations = [float(each[:-1]) for each in page.locator(".mode output").all_inner_texts()]
    assert deviations[1] > deviations[0] == 0 > deviations[2]
    expected = local.field(deviations * np.sqrt(local.variances[:3]))
    np.testing.assert_allclose(scale * (drawn(page, "#moved") - rest), expected, atol=0.1)
    page.get_by_text("Reset").click()
    np.testing.assert_array_equal(drawn(page, "#moved"), rest)


def test_stepping_skips_empty_frames_and_names_stay_text(opened, walks):
    page = opened("modes", walks, "--sequence", "1", "--frame", "1")
    assert page.locator("option:checked").text_content() == HOSTILE
    before = page.locator("#moved").get_attribute("d")
    page.get_by_label("next frame").click()
    assert page.locator("#place").inner_text() == "frame 3"
    assert page.locator("#moved").get_attribute("d") != before
    page.get_by_label("sequence").select_option("first")
    page.get_by_text("Play").click()
    page.get_by_text("frame 2").wait_for()


def test_sliders_keep_to_the_frames_that_have_modes(opened, walks, monkeypatch):
    monkeypatch.setattr("pullback.report.explorer._MAX_WITH_MODES", 4)
    page = opened("modes", walks, "--sequence", "0", "--frame", "0")
    page.get_by_label("next frame").click()
    assert page.locator("#place").inner_text() == "frame 1 (modes at frame 0)"
    drag(page, page.get_by_label("mode 1", exact=True), 0.9)
    places = [page.locator("#place").inner_text()]
    page.get_by_label("frame", exact=True).press("ArrowRight")
    places.append(page.locator("#place").inner_text())
    page.get_by_label("next frame").click()
    assert [*places, page.locator("#place").inner_text()] == ["frame 0", "frame 4", "frame 0"]


def test_every_frame_of_weizmann_fits(opened, real_data, tmp_path):
    walks = pb.read_shapes(real_data / "shapes" / "weizmann_actions")
    pb.save(pb.ShapeMetric(turning=None).fit(walks), tmp_path / "weizmann.pb")
    page = opened("modes", tmp_path / "weizmann.pb")
    assert page.locator("option").count() == len(walks)
    page.get_by_label("sequence").select_option(index=len(walks) - 1)
    assert page.locator("#frame").get_attribute("max") == str(walks.lengths[-1] - 1)


@pytest.fixture
def singles(tmp_path):
    """A saved metric of shapes in no order."""
    metric = pb.ShapeMetric(turning=None).fit(list(pb.Walker().masks(frames=6, size=48)))
    metric.names_ = np.array([*"abcde", HOSTILE])
    pb.save(metric, tmp_path / "singles.pb")
    return tmp_path / "singles.pb"


def test_a_single_shape_is_picked_by_name_and_is_no_frame(opened, singles):
    page = opened("modes", singles, "--sequence", "b")
    assert page.get_by_label("name").input_value() == "b"
    before = drawn(page, "#rest")
    page.get_by_label("name").select_option("e")
    assert page.locator("#place").inner_text() == "e"
    assert not np.array_equal(drawn(page, "#rest"), before)
    page.get_by_label("next shape").click()
    assert page.get_by_label("name").input_value() == HOSTILE
    assert "frame" not in page.locator("section").aria_snapshot()


def test_the_outline_stays_in_view_on_a_phone(opened, walks):
    page = opened("modes", walks, "--count", "12")
    page.set_viewport_size({"width": 390, "height": 700})
    for slider in page.locator(".mode input").all():
        slider.scroll_into_view_if_needed()
        stage, box = page.locator("#stage").bounding_box(), slider.bounding_box()
        assert 0 <= stage["y"] < stage["y"] + stage["height"] <= box["y"] < 700


def test_after_back_the_controls_agree_with_the_outline(browser, walks, tmp_path):
    report, page = tmp_path / "modes.html", browser.new_page()
    assert run(["modes", walks, "--sequence", "first", "--frame", "0", "--report", report]) == 0
    page.goto(report.as_uri())
    page.get_by_label("sequence").select_option(index=1)
    page.get_by_label("frame", exact=True).fill("4")
    page.get_by_label("mode 1", exact=True).fill("0.5")
    page.goto("about:blank")
    page.go_back()
    shown = page.locator("#moved").get_attribute("d"), page.locator("#place").inner_text()
    page.get_by_label("mode 1", exact=True).dispatch_event("input")
    assert shown == (page.locator("#moved").get_attribute("d"), page.locator("#place").inner_text())
    page.close()


@pytest.mark.parametrize(
    ("line", "words", "pictures"),
    [
        ("cluster long.csv --window 100 -k 2", "Typical of each", 3),
        ("cluster walk.npy --window 12 -k 2", "Cases in each cluster", 3),
        ("monitor long.csv --window 100 --normal 40%", "The trend crosses", 2),
        ("predict model.pb long.csv", "one label", 1),
        ("morphospace walk.npy -o space", "A mode is", 2),
    ],
)
def test_other_results_have_pictures_that_fit_a_phone(
    browser, tmp_path, monkeypatch, line, words, pictures
):
    monkeypatch.chdir(tmp_path)
    rng, poses = np.random.default_rng(0), np.repeat(["rest", HOSTILE], 2000)
    x = rng.normal(size=4000) + 3 * (poses != "rest") * np.sin(np.arange(4000))
    pd.DataFrame({"time_s": np.arange(4000) / 100, "x": x, "label": poses}).to_csv(
        "long.csv", index=False
    )
    np.save("walk.npy", np.concatenate([pb.Walker().masks(24, view=v, size=48) for v in (0, 90)]))
    assert run(["fit", "long.csv", "--label", "label", "--window", 100, "-o", "model.pb"]) == 0
    output = [] if " -o " in line else ["-o", "out.csv"]
    assert run([*line.split(), *output, "--report", "page.html"]) == 0
    page = browser.new_page(offline=True, viewport={"width": 390, "height": 700})
    page.goto((tmp_path / "page.html").as_uri())
    assert words in page.locator("section p").first.inner_text()
    assert page.locator("img").count() == pictures
    assert page.locator(".listing tr").count() > 2
    assert page.evaluate("[window.broken, document.documentElement.scrollWidth]") == [None, 390]
    if "walk.npy --window" in line:
        assert len(pd.read_csv("out.csv")) == 7
    page.close()
