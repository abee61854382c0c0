import pytest


@pytest.fixture
def save(tmp_path):
    def write(text, name="arm.urdf"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write
