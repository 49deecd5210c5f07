"""The rows for the logs that agents and libraries write in CI."""

from llmhist.importers.registry.row import Format

# Rows that share a module hold the same records. The module tells from the file which of them it is.
ROWS: tuple[Format, ...] = (
    Format(
        "claude-stream-json", "Claude Code stream", json="logs.claude_stream", resume=("claude", "--resume", "{id}")
    ),
    Format("claude-json", "Claude Code result", json="logs.claude_stream", resume=("claude", "--resume", "{id}")),
    Format("claude-action", "claude-code-action", json="logs.claude_stream"),
    Format("codex-exec", "Codex exec", json="logs.codex_exec", resume=("codex", "resume", "{id}")),
    Format(
        "gemini-stream-json",
        "Gemini CLI stream",
        json="logs.gemini_stream",
        formerly="codex",
        resume=("gemini", "--resume", "{id}"),
    ),
    Format("openai-responses", "OpenAI Responses", json="logs.openai_responses"),
    Format("openai-batch-chat", "OpenAI chat batch", json="logs.openai_batch", formerly="openai"),
    Format("openai-batch-responses", "OpenAI Responses batch", json="logs.openai_batch", formerly="openai"),
    Format("anthropic-messages", "Anthropic Messages", json="logs.anthropic_messages", formerly="codex"),
    Format("anthropic-batch", "Anthropic batch", json="logs.anthropic_batch"),
    Format("litellm", "LiteLLM", json="logs.litellm", formerly="openai"),
    Format("otel-genai", "OpenTelemetry GenAI", json="logs.otel"),
    Format("promptfoo", "promptfoo", json="logs.promptfoo"),
)
