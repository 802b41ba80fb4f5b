import os

import pytest

from mplogic.base import files, limits
from mplogic.base.errors import InputError, LimitError, OutputError


def test_a_failed_write_leaves_the_existing_file_unchanged(tmp_path):
    def generate_chunks():
        yield "new"
        raise KeyboardInterrupt

    (tmp_path / "net.json").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        files.write_atomically(tmp_path / "net.json", generate_chunks())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("net.json", "old")]


def test_a_write_follows_a_link_and_keeps_the_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o600)
    link.symlink_to(real)
    files.write_atomically(link, "é")
    assert link.is_symlink() and real.read_bytes() == b"\xc3\xa9" and real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("name", "reason"), [("", "is a directory"), ("nowhere/net.json", "no directory")])
def test_an_unwritable_path_is_rejected_before_writing(tmp_path, name, reason):
    with pytest.raises(OutputError, match=reason):
        files.check_writable(tmp_path / name)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    (tmp_path / "huge.blif").touch()
    os.truncate(tmp_path / "huge.blif", limits.FILE_BYTES + 1)
    with pytest.raises(LimitError, match="huge.blif"):
        files.read_bytes(tmp_path / "huge.blif")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_byte_order_mark_picks_the_encoding(encoding):
    assert files.decode_text("A与B".encode(encoding), "f") == "A与B"


def test_another_encoding_must_be_named():
    data = "a\nA与B".encode("gbk")
    with pytest.raises(InputError, match="f, line 2.*encoding="):
        files.decode_text(data, "f")
    assert files.decode_text(data, "f", "gbk") == "a\nA与B"


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("latin-1", "é"), ("utf-8-sig", "与"), ("cp936", "与"), ("UTF_8", "与"), ("cp437", "é"), ("utf-32", "与")],
)
def test_python_encoding_names_are_accepted(encoding, text):
    assert files.decode_text(text.encode(encoding), "f", encoding) == text


@pytest.mark.parametrize("encoding", ["klingon", "base64", "rot13", "undefined", "a\0b"])
def test_a_name_that_is_no_text_encoding_is_refused(encoding):
    with pytest.raises(InputError, match="is not a known text encoding"):
        files.decode_text(b"a", "f", encoding)
