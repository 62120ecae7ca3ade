"""Event studies: what symbols earned around the bars on which something happened."""
