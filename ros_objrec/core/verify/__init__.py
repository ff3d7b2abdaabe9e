"""From a hypothesis to a finding: refine it, weigh its evidence, draw it and compare."""
