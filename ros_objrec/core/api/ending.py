"""Whether the process was asked to end. A wait for another process gives up then."""

announced = False  # not an Event, whose lock a second signal could find taken


def announce() -> None:
    global announced
    announced = True
