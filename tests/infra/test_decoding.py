import pytest

from bridle_infra.decoding import UnclearEncoding, decoded


def listing(*names):
    return "email,first name\n" + "".join(f"a@example.com,{name}\n" for name in (*names, *["Ann"] * 200))


WESTERN = "Käthe,Straße,Åsa,José,Müller,Zoë,Noël,Loïc,Niño,Agnès,£5,€5,Men’s,®,Search – Brand"


@pytest.mark.parametrize("name", WESTERN.split(","))
def test_what_excel_saves_in_the_west_is_read_from_one_accent(name):
    assert decoded(listing(name).encode("cp1252")).text == listing(name)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *(("windows-1250", name) for name in ("Łukasz", "Dvořák")),
        *(("windows-1251", name) for name in ("Иван", "Ольга")),
        *(("windows-1253", "Μαρία"), ("cp932", "田中"), ("macroman", "Müller"), ("windows-1252", "Donà")),
    ],
)
def test_any_other_name_is_read_right_or_asked_about(encoding, name):
    content = listing(name).encode(encoding)
    try:
        found = decoded(content)
    except UnclearEncoding as unclear:
        assert encoding in unclear.likely and f"{name!r} in {encoding}" in str(unclear)
        found = decoded(content, encoding)

    assert found.text == listing(name)


def test_a_line_in_another_encoding_is_named():
    content = "José\nMüller\nZoë\n".encode() + "Noël\n".encode("cp1252")

    with pytest.raises(UnclearEncoding, match="line 4"):
        decoded(content)
