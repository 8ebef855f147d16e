"""One module per command. Heavy imports belong inside the command, so `--help` stays fast."""
