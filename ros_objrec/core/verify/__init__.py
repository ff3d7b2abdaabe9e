"""From a hypothesis to a finding: one aligner, and one verdict."""
