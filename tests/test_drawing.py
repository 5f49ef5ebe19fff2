from xml.etree import ElementTree

from earmark import Index, Timeline


def shapes(value, name):
    return ElementTree.fromstring(value._repr_html_()).findall(f".//{{*}}{name}")


def test_segments_are_drawn_to_scale_and_overlaps_apart():
    first, second = shapes(Timeline([(0, 6, "a"), (5, 10, "b")]), "rect")
    assert float(second.get("x")) - float(first.get("x")) == 400
    assert first.get("y") != second.get("y")
    assert first.get("fill") != second.get("fill")


def test_labels_stay_text():
    index = Index(1, {"<b>": Timeline([(0, 1, "<script>&")])})
    assert {"<b>", "<script>&"} <= {text.text for text in shapes(index, "text")}


def test_the_picture_does_not_grow_with_the_timeline():
    assert len(shapes(Timeline((n, n + 0.5, f"w{n}") for n in range(20_000)), "rect")) < 1000
    assert shapes(Timeline(), "rect") == []
