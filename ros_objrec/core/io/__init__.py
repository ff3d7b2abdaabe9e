"""Pictures and camera messages on their way in, and annotated pictures on their way out."""
