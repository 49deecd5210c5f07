"""What the log formats share: turns, the bodies of API replies, endings, and the following up of calls."""
