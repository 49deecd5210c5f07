import pytest

from llmhist import Message
from tests.program import record


@pytest.mark.parametrize("reason", ["length", "model_context_window_exceeded", "model_length", "max_output_tokens"])
def test_a_logs_own_word_for_a_length_limit_reads_as_truncated(reason):
    assert Message("log", record(1, stop_reason=reason)).status == "truncated"
