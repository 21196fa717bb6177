from tests.methods.conftest import one_thread  # noqa: F401
