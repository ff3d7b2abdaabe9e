"""What is kept of a taught view, and what a frame is compared with."""
