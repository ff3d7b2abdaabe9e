"""Which pixels of a picture are the object that the user means."""
