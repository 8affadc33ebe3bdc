"""What the columns hold, and which of them the network uses."""
