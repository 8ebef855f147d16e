"""Self-contained HTML reports, and the plots that the console shares with them."""
