"""Teaching things that are not flat. Each way of doing so gives views with surfaces."""
