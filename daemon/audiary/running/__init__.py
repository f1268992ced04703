"""The running daemon. `listener` is the path from a source's audio to its events, which `analyze` takes too."""
