"""How to get a package that only pip has."""


def how_to_install(package: str) -> str:
    """Ubuntu refuses plain pip, and an environment that sees apt's packages leaves ROS whole."""
    return (
        f"Reading it needs `pip install {package}`. With ROS from apt, first run "
        "`python3 -m venv --system-site-packages ~/objrec_venv && . ~/objrec_venv/bin/activate`, "
        "and start objrec or the node from that shell."
    )
