from tests.support.write_options import PAGE, page


def test_the_reference_is_what_the_models_say():
    assert PAGE.read_text() == page(), "run: python -m tests.support.write_options"
