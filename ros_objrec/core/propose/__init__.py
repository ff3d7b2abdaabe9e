"""The sources of hypotheses: jets, lines and copies. None of them decides anything."""
