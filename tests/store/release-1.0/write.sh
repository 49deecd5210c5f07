#!/bin/sh
# How history/ was written: `sh write.sh LLMHIST`, with the program of release 1.0.0. Don't edit or rewrite it.
set -eu
cd "$(dirname "$0")"
test "$("$1" --version)" = "llmhist 1.0.0"
mkdir history
export LLMHIST_HOME="$PWD/history"

"$1" import transcript.jsonl
agent=$(basename history/sessions/claude-code-*.jsonl .jsonl)
"$1" redact crumb-4471-rye --yes
"$1" delete "$agent:3" --yes
"$1" trim -s "$agent" --keep 3 --yes
"$1" next -s "$agent" --cursor job --refs

"$1" append -s notes 'Which oven is free?' 'The 右 one.' --model ollama:llama3
"$1" append -s notes 'And tomorrow?' 'Both.'
"$1" next -s notes --refs
"$1" append -s scratch 'A draft' 'Gone soon.'
"$1" delete --whole-session scratch --yes

rm -r history/cache
find history -name '*.lock' -delete
