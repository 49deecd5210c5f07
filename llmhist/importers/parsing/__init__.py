"""Turn records into messages: what the formats share.

A format reads its records with fields.py, blocks.py, calls.py and usage.py. It gathers an agent's conversation with
chat.py, and a log of requests with api/. Both make turns, which turns.py and trees.py pair into messages.
"""
