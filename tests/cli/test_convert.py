import pytest


@pytest.fixture
def transcript(tmp_path):
    path = tmp_path / "a.stm"
    path.write_text("show 1 Anna 1 2.5 <o> good day\n")
    return path


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("b.rttm", "SPEAKER show 1 1.000 1.500 <NA> <NA> Anna <NA> <NA>\n"),
        ("b.txt", "1.000000\t2.500000\tgood day\n"),
        ("b.VTT", "WEBVTT\n\n00:00:01.000 --> 00:00:02.500\n<v Anna>good day\n\n"),
    ],
)
def test_each_format_gets_the_tier_that_fits(cli, transcript, name, expected):
    assert cli("convert", transcript, "-o", transcript.with_name(name)).status == 0
    assert transcript.with_name(name).read_text() == expected


def test_encoding_and_rate_to_standard_output(cli, tmp_path):
    (path := tmp_path / "a.csv").write_bytes("FRAME,LABEL\n22050,été\n".encode("cp1252"))
    result = cli("convert", path, "--encoding", "cp1252", "--rate", 44100, "--to", "audacity")
    assert result.out == "0.500000\t0.500000\tété\n"


def test_the_input_is_never_overwritten(cli, transcript):
    before = transcript.read_text()
    (link := transcript.with_name("link.csv")).symlink_to(transcript)
    for output in (transcript, link):
        result = cli("convert", transcript, "-o", output)
        assert (result.status, transcript.read_text()) == (1, before)
        assert "overwrite an input" in result.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--to", "docx"], "no label format goes by 'docx'"),
        (["--tier", "sex"], "no tier 'sex', only words, speakers"),
        (["--recording", "news"], "no recording 'news'"),
    ],
)
def test_mistakes_get_one_line(cli, transcript, options, message):
    result = cli("convert", transcript, *options)
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert message in result.err
