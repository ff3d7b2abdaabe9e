"""What a stream adds to single frames: ids, predictions, and less to search."""
