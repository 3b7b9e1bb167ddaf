from tests.orchestrator.conftest import project

__all__ = ["project"]
