"""`python -m ros_objrec.cli` is `objrec`."""

from . import main

main()
