"""Turn records into messages: what the formats share."""
